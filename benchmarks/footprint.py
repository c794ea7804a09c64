"""Start-up, memory, the delay before the first token, and how cost grows with an answer's length."""

import argparse
import asyncio
import resource
import statistics

from benchmarks import harness
from benchmarks.chainlit_client import chainlit
from benchmarks.harness import Process, Tab


async def starts(name: str, server: Process, path: str) -> None:
    await server.ready(path)
    seconds = []
    megabytes = []
    for _ in range(3):
        server.kill()
        server.start()
        seconds.append(await server.ready(path))
        await asyncio.sleep(2)
        megabytes.append(server.megabytes)
    print(
        f"{name} serves after {statistics.median(seconds):.2f} s, and idles at {statistics.median(megabytes):.0f} MB"
    )


async def first_token(server: Process, cookie: str) -> None:
    for calls in (0, 4):
        delays = []
        for _ in range(21):
            tab = await Tab(server, cookie).open()
            delays.append((await tab.ask(f"load calls={calls} tokens=3")).first)
            await tab.close()
        print(f"From sending to the first token, with {calls} calls: {statistics.median(delays):.0f} ms")


async def long_answers(server: Process, cookie: str) -> None:
    async def cost(shape: str, tokens: int) -> tuple[float, int]:
        tab = await Tab(server, cookie).open()
        cpu = server.cpu
        # Several short answers, since one is near the resolution of the CPU clock.
        repeats = 3 if tokens < 10_000 else 1
        readers = [
            await tab.ask(f"load calls=0 shape={shape} tokens={tokens} rate=4000") for _ in range(repeats)
        ]
        await tab.close()
        return (server.cpu - cpu) / repeats, readers[0].bytes

    for shape in ("prose", "code", "table"):
        short, long = [[await cost(shape, tokens) for _ in range(3)] for tokens in (4000, 40_000)]
        cpu, sent = (
            statistics.median(r[n] for r in long) / statistics.median(r[n] for r in short) for n in (0, 1)
        )
        print(f"40,000 tokens of {shape} against 4,000: {cpu:.1f}x the CPU, {sent:.1f}x the bytes")


async def idle_sockets(server: Process, cookie: str) -> None:
    before = server.megabytes
    async with harness.session(cookie) as http:
        http.connector._limit = 0
        url = f"{server.url}/c/00000000-0000-4000-8000-%012d/socket/"
        sockets = [await http.ws_connect(url % n, origin=server.url) for n in range(2000)]
        listening = [asyncio.create_task(socket.receive()) for socket in sockets]  # answers pings
        cpu = server.cpu
        await asyncio.sleep(25)
        print(
            f"2,000 idle sockets: {server.megabytes - before:.0f} MB, {(server.cpu - cpu) * 4:.1f}% of a core"
        )
        assert not any(task.done() for task in listening)


async def many_turns(server: Process, cookie: str) -> None:
    async def converse() -> None:
        for _ in range(50):
            tab = await Tab(server, cookie).open()
            for _ in range(5):
                await tab.ask("load tokens=100 rate=0")
            await tab.close()

    sizes = []
    for _ in range(5):
        await asyncio.gather(*(converse() for _ in range(4)))
        sizes.append(f"{server.megabytes:.0f}")
    print(f"Memory after each 1,000 turns: {', '.join(sizes)} MB")


async def main() -> None:
    parts = {part.__name__: part for part in (first_token, long_answers, many_turns, idle_sockets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["starts", *parts], default=["starts", *parts])
    parser.add_argument("--chainlit", metavar="EXECUTABLE", help="also start this Chainlit")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    harness.provider()
    # One account plays everybody.
    server = harness.tracechat(TRACECHAT_MAX_MESSAGES_PER_MINUTE=10**6, TRACECHAT_MAX_SOCKETS_PER_USER=10**6)
    if "starts" in options.only:
        await starts("Tracechat", server, "/healthz")
        if options.chainlit:
            await starts("Chainlit", peer := chainlit(options.chainlit), "/")
            peer.kill()
    await server.ready()
    ((_, cookie),) = await harness.sign_in(server, 1)
    for name in filter(options.only.__contains__, parts):
        await parts[name](server, cookie)


if __name__ == "__main__":
    asyncio.run(main())
