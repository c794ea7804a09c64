"""The review console on a generated year of calls: lists, search, dashboard, export, and chat meanwhile."""

import argparse
import asyncio
import os
import random
import statistics
import sys
import time
from collections.abc import Awaitable
from itertools import combinations, cycle

import psutil

from benchmarks import harness
from benchmarks.generated_log import MODELS, TOOLS, USERS, generate
from benchmarks.harness import Process, Tab, percentile
from benchmarks.load import one_run
from conversations.models import Conversation, ToolCall
from conversations.review import exports

# For each filter: the commonest value, a rare one and, where there is such a thing, one that nothing has.
FILTERS = {
    "status": ["succeeded", "failed", "cancelled", "running"],
    "tool": [TOOLS[0], TOOLS[-1], "*weather*", "*none*"],
    "user": [USERS[0], USERS[-1]],
    "assistant": ["assistant0", "assistant5", "none"],
    "model": [MODELS[0], MODELS[-1], "none"],
    "slower": [100, 10_000, 10**6],
    "flag": ["any", "unsourced", "invalid"],
    "verdict": ["none", "bad"],
    "rating": [1, -1],
    "origin": ["model", "import", "manual"],
    "failure": ["tool_error", "unknown_tool"],
    "error": ["tool_error 0", "unknown_tool 19"],
}
SEARCHES = ["北京", "order", "nowhere", "广州"]


def queries() -> list[str]:
    """Each filter alone, and each pair."""
    values = FILTERS | {"conversation": [Conversation.objects.order_by("updated_at")[0].pk]}
    alone = [(name, f"{name}={value}") for name in values for value in values[name]]
    pairs = [f"{a}&{b}" for (first, a), (second, b) in combinations(alone, 2) if first != second]
    return ["", *(query for _, query in alone), *pairs]


def pages() -> dict[str, list[str]]:
    dice = random.Random(1)
    ids = list(ToolCall.objects.values_list("pk", flat=True))
    lists = queries()
    return {
        "List, last 7 days": [f"/review/?{query}" for query in lists],
        "List, all time": [f"/review/?when=all&{query}" for query in lists],
        "List, from a random depth": [f"/review/rows/?when=all&{q}&after={dice.choice(ids)}" for q in lists],
        "The open list's poll": [f"/review/rows/?when=all&{query}" for query in lists],
        "Search, last 7 days": [f"/review/?q={text}&{query}" for text in SEARCHES for query in lists[:32]],
        "Dashboard, last 7 days": [f"/review/dashboard/?{query}" for query in lists[:32]],
        "A condition on arguments, last 7 days": [
            f"/review/?q={condition}"
            for condition in ("amount > 500", "amount = 7", "query = 北京", "none > 1")
        ],
        "Conversations": [
            f"/review/conversations/?{query}"
            for query in ("", "page=100", "calls=none", "calls=failed", "when=week", f"user={USERS[-1]}")
        ],
        "Conversations that need a look": [
            f"/review/conversations/?verdict=none&flag={flag}" for flag in FILTERS["flag"]
        ],
        "Feedback": [f"/review/feedback/?{query}" for query in ("", "kind=bad", "when=week")],
        "A call in context": [f"/review/calls/{pk}/" for pk in dice.sample(ids, 50)],
        "Admin's lists": [
            f"/admin/conversations/{page}"
            for page in ("toolcall/", "toolcall/?origin__exact=manual", "toolcall/?p=100", "conversation/")
        ],
        "Search, all time": ["/review/?when=all&q=nowhere"],
        "Conversations, search with no match": ["/review/conversations/?q=nowhere"],
        "Dashboard, all time": ["/review/dashboard/?when=all"],
    }


async def fetch(tab: Tab, path: str) -> float:
    start = time.perf_counter()
    async with tab.http.get(tab.server.url + path, timeout=None) as response:
        async for _ in response.content.iter_any():
            pass
    return (time.perf_counter() - start) * 1000


async def time_pages(reviewer: Tab, runs: int) -> None:
    for name, paths in pages().items():
        times = {path: [await fetch(reviewer, path) for _ in range(runs)] for path in paths}
        every = [ms for each in times.values() for ms in each]
        slowest, path = max((statistics.median(each), path) for path, each in times.items())
        figures = " | ".join(
            f"{ms:,.0f} ms" for ms in (percentile(every, 0.5), percentile(every, 0.95), slowest)
        )
        print(f"| {name} | {len(paths)} | {figures} | {path}", flush=True)


async def peak_megabytes(process: psutil.Process, work: Awaitable) -> float:
    task = asyncio.ensure_future(work)
    peak = 0
    while not task.done():
        peak = max(peak, process.memory_info().rss if process.is_running() else 0)
        await asyncio.wait([task], timeout=0.1)
    await task
    return peak / 2**20


async def time_exports(reviewer: Tab, kinds: list[str]) -> None:
    for kind in kinds:
        start = time.time()
        peak = await peak_megabytes(
            reviewer.server.child, fetch(reviewer, f"/review/export/{kind}/?when=all")
        )
        print(f"Download {kind}: {time.time() - start:.0f} s, server's peak {peak:.0f} MB", flush=True)
    start = time.time()
    command = Process(sys.executable, "manage.py", "export", "csv", os.devnull, port=0)
    peak = await peak_megabytes(command.child, asyncio.to_thread(command.child.wait))
    assert command.child.returncode == 0
    print(f"`export csv`: {time.time() - start:.0f} s, peak {peak:.0f} MB", flush=True)


async def time_chat(reviewer: Tab, streams: int, runs: int) -> None:
    server = reviewer.server
    accounts = await harness.sign_in(server, streams)
    busy = {
        "nothing else": [],
        "exporting all calls": ["/review/export/csv/?when=all"],
        "exporting all conversations": ["/review/export/conversations/?when=all"],
        "searching and summing up": [
            "/review/?q=nowhere",
            "/review/dashboard/",
            "/review/?when=all&model=none",
        ],
        "summing up all time": ["/review/dashboard/?when=all"],
    }

    async def keep_fetching(paths: list[str]) -> None:
        for path in cycle(paths):
            await fetch(reviewer, path)

    for name, paths in busy.items():
        meanwhile = asyncio.create_task(keep_fetching(paths))
        results = [
            await one_run(server, [Tab(server, cookie) for _, cookie in accounts]) for _ in range(runs)
        ]
        meanwhile.cancel()
        first, lag, _ = map(statistics.median, zip(*results, strict=True))
        print(f"{streams} streams, {name}: first token p95 {first:.0f} ms, lag p95 {lag:.0f} ms", flush=True)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--exports", nargs="*", choices=exports.FORMATS, default=list(exports.FORMATS))
    parser.add_argument("--streams", type=int, default=50)
    options = parser.parse_args()
    if not ToolCall.objects.exists():  # a PostgreSQL database may have them from the last run
        generate(options.calls)
    harness.provider()
    server = harness.tracechat()
    await server.ready()
    ((_, cookie),) = await harness.sign_in(server, 1, is_superuser=True, is_staff=True)
    reviewer = Tab(server, cookie)
    await time_pages(reviewer, options.runs)
    await time_exports(reviewer, options.exports)
    await time_chat(reviewer, options.streams, options.runs)
    await reviewer.http.close()


if __name__ == "__main__":
    asyncio.run(main())
