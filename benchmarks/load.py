"""How many streaming users one core holds. docs/performance.md defines the workload."""

import argparse
import asyncio
import statistics
from collections import defaultdict
from collections.abc import Callable

import psutil

from benchmarks import harness
from benchmarks.chainlit_client import ChainlitTab, chainlit
from benchmarks.harness import Process, Reader, Tab, percentile

SPREAD_SECONDS = 4
FIRST_TOKEN_MS = 500
LAG_MS = 150


async def one_run(server: Process, tabs: list) -> tuple[float, ...]:
    async def turn(number: int) -> Reader:
        await asyncio.sleep(SPREAD_SECONDS * number / len(tabs))
        return await asyncio.wait_for(tabs[number].ask("load"), 90)

    for tab in tabs:
        await tab.open()
    await asyncio.sleep(1)
    cpu = server.cpu
    readers = await asyncio.gather(*map(turn, range(len(tabs))))
    await asyncio.sleep(1)  # writes that the server left for later count too
    cpu = server.cpu - cpu
    await asyncio.gather(*(tab.close() for tab in tabs))
    lags = [lag for reader in readers for lag in reader.lags.values()]
    assert len(lags) >= 19 * len(tabs), "tokens were lost"
    return (
        percentile([reader.first for reader in readers], 0.95),
        percentile(lags, 0.95),
        cpu / len(tabs) * 1000,
    )


async def report(sites: list[tuple[str, Process, Callable, list[int]]], runs: int) -> None:
    for _, server, new_tab, _ in sites:
        harness.pin(0, server.child)
        warm = await new_tab(0).open()
        await warm.ask("load tokens=40 rate=0")
        await warm.close()
    results = defaultdict(list)
    for _ in range(runs):  # in turns, so that a drift in the machine's speed touches all alike
        for name, server, new_tab, counts in sites:
            for count in counts:
                results[name, count].append(await one_run(server, [new_tab(n) for n in range(count)]))
    for (name, count), measured in results.items():
        first, lag, cpu = map(statistics.median, zip(*measured, strict=True))
        verdict = "holds" if first <= FIRST_TOKEN_MS and lag <= LAG_MS else "does not hold"
        print(
            f"{name} {verdict} {count}: first token p95 {first:.0f} ms, lag p95 {lag:.0f} ms, CPU {cpu:.1f} ms a turn"
        )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, nargs="+", default=[50, 100, 150, 200, 250])
    parser.add_argument("--chainlit", metavar="EXECUTABLE", help="also measure this Chainlit")
    parser.add_argument("--chainlit-users", type=int, nargs="+", default=[30, 40, 50, 55, 60])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    provider = harness.provider()
    server = harness.tracechat()
    await server.ready()
    accounts = await harness.sign_in(server, max(options.users))
    harness.pin(1, provider.child, psutil.Process())
    sites = [("Tracechat", server, lambda n: Tab(server, accounts[n][1]), options.users)]
    if options.chainlit:
        peer = chainlit(options.chainlit)
        await peer.ready("/")
        sites.append(("Chainlit", peer, lambda n: ChainlitTab(peer), options.chainlit_users))
    await report(sites, options.runs)


if __name__ == "__main__":
    asyncio.run(main())
