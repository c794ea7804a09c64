"""How long one bad reply, tool or upload makes everybody else wait: `python -m benchmarks.neighbours [CASE …]`.

Each case gets a new server. While it runs, a bystander sends messages and reads their streams, and /healthz
is asked every 50 ms. It fails if either waits a second, or if the server passes 400 MB. Its helper
processes are shown apart: the system holds each to 200 MB.
"""

import argparse
import asyncio
import io
import json
import resource
import sys
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress

import aiohttp
import psutil

from benchmarks import harness
from benchmarks.features import transcript
from benchmarks.harness import Process, Tab
from conversations.interchange.importing import import_file
from conversations.models import Turn

MAX_STALL_SECONDS = 1
MAX_MEGABYTES = 400
# What a shell gives a process by default.
OPEN_FILES = 1024
NOISY_SERVER = "import sys; [sys.stderr.write('x' * 999 + chr(10)) for _ in range(190_000)]"


class Culprit:
    """An admin whose requests may be refused. Each case checks what became of them."""

    def __init__(self, server: Process, user: object, cookie: str) -> None:
        self.server = server
        self.user = user
        self.cookie = cookie

    async def open(self, path: str = "/") -> Tab:
        self.tab = await Tab(self.server, self.cookie).open(path)
        return self.tab

    async def status_of(self, request: Awaitable[aiohttp.ClientResponse]) -> int:
        try:
            response = await request
            if not response.closed:
                await response.read()
            return response.status
        except aiohttp.ClientResponseError as error:
            return error.status

    async def ask(self, prompt: str) -> Turn:
        """In a new conversation, with its page open. Then the page is loaded again."""
        tab = await self.open()
        reading = asyncio.create_task(read_all(tab))
        sent = await tab.post(f"{tab.path}send/", text=prompt, assistant=tab.assistant, key=uuid.uuid4().hex)
        while not (turn := Turn.objects.get(pk=sent.headers["X-Turn"])).is_finished:
            await asyncio.sleep(0.2)
        self.page_bytes = len(await (await tab.http.get(self.server.url + tab.path)).read())
        reading.cancel()
        await tab.close()
        return turn

    async def at_once(self, count: int, request: Callable[[], Awaitable], seconds: float) -> None:
        tasks = [asyncio.create_task(self.status_of(request())) for _ in range(count)]
        await asyncio.wait(tasks, timeout=seconds)
        for task in tasks:
            task.cancel()
        await self.tab.close()


async def read_all(tab: Tab) -> None:
    async for _ in tab.socket:
        pass


def answer(name: str, cause: str = "") -> Callable[[Culprit], Awaitable[None]]:
    async def case(culprit: Culprit) -> None:
        assert (await culprit.ask(f"awkward text={name}")).cause == cause

    return case


def tool_calls(
    name: str, count: int, status: str, arguments: str = ""
) -> Callable[[Culprit], Awaitable[None]]:
    async def case(culprit: Culprit) -> None:
        turn = await culprit.ask(f"many tool={name} count={count} {arguments}")
        assert turn.calls.filter(status=status).count() == count and culprit.page_bytes < 2_000_000

    return case


def upload(make_file: Callable[[], bytes], expected: int) -> Callable[[Culprit], Awaitable[None]]:
    async def case(culprit: Culprit) -> None:
        tab = await culprit.open()
        file = io.BytesIO(await asyncio.to_thread(make_file))
        assert await culprit.status_of(tab.post("/import/", file=file)) == expected
        await tab.close()

    return case


async def signed_out_uploads(culprit: Culprit) -> None:
    data = b"1\n" * 9_500_000
    async with harness.session() as http:
        posts = [
            http.post(f"{culprit.server.url}/import/", data={"file": io.BytesIO(data)}) for _ in range(12)
        ]
        assert set(await asyncio.gather(*map(culprit.status_of, posts))) <= {403, 503}


def tiny_messages(count: int) -> bytes:
    pair = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    return json.dumps(pair * (count // 2), separators=(",", ":")).encode()


async def hanging_tests(culprit: Culprit) -> None:
    tab = await culprit.open()
    form = {
        "name": "P",
        "base_url": f"http://127.0.0.1:{harness.PROVIDER_PORT}/v1",
        "api": "chat",
        "model": "hang",
    }
    await culprit.at_once(12, lambda: tab.post("/models/connect/", action="test", **form), 5)


async def hanging_runs(culprit: Culprit) -> None:
    tab = await culprit.open()
    await culprit.at_once(12, lambda: tab.post("/tools/slow/", key=uuid.uuid4().hex), 5)


async def html_exports(culprit: Culprit) -> None:
    (conversation,) = await asyncio.to_thread(import_file, culprit.user, io.BytesIO(transcript(1000)))
    tab = await culprit.open(conversation.get_absolute_url())
    await culprit.at_once(12, lambda: tab.http.get(f"{culprit.server.url}{tab.path}export.html"), 12)


async def hung_tools(culprit: Culprit) -> None:
    for _ in range(8):
        assert (await culprit.ask("many tool=stuck count=64")).status == "done"


async def noisy_mcp_server(culprit: Culprit) -> None:
    await asyncio.sleep(6)  # it logs and exits, and is started again


async def flood(culprit: Culprit) -> None:
    tab = await culprit.open()
    form = {"text": "load calls=0 tokens=1", "assistant": tab.assistant}
    statuses = []
    for _ in range(200):
        sending = tab.post(f"/c/{uuid.uuid4()}/send/", key=uuid.uuid4().hex, **form)
        statuses.append(await culprit.status_of(sending))
    assert statuses.count(200) <= 60
    address = f"{culprit.server.url}{tab.path}socket/"
    async with aiohttp.ClientSession(
        headers={"Cookie": culprit.cookie}, connector=aiohttp.TCPConnector(limit=0)
    ) as http:
        sockets = [await http.ws_connect(address, origin=culprit.server.url) for _ in range(1000)]
        _, still_open = await asyncio.wait(
            [asyncio.create_task(each.receive()) for each in sockets], timeout=2
        )
        assert len(still_open) <= 50
    await tab.close()


CASES = {
    "hyphens": ("A table header, then 64,000 hyphens", answer("hyphens")),
    "spaces": ("6,000 spaces in a C code block", answer("spaces")),
    "lines": ("Five C code blocks of long blank lines", answer("lines")),
    "addresses": ("150,000 mail addresses in one paragraph", answer("addresses")),
    "paragraphs": ("300,000 paragraphs", answer("paragraphs")),
    "endless": ("A model that never stops", answer("endless", "too_long")),
    "charts": ("64 charts of 500 × 6 points", tool_calls("plot", 64, "succeeded")),
    "results": ("64 results of 10 MB", tool_calls("huge", 64, "succeeded")),
    "exit": ("`sys.exit()` in a subtask of an async tool", tool_calls("leave", 1, "failed")),
    "block": ("An async tool that blocks for 3 s", tool_calls("block", 1, "succeeded")),
    "pattern": ("A schema pattern that backtracks", tool_calls("greet", 3, "failed", f"name={'a' * 60}_")),
    "hung": ("512 calls of a tool that uses the ORM and hangs", hung_tools),
    "mcp": ("An MCP server that logs 190 MB", noisy_mcp_server),
    "csv": ("Twelve 19 MB CSV files posted to `/import/`, signed out", signed_out_uploads),
    "import": ("An import of 5,000 turns", upload(lambda: tiny_messages(10_000), 200)),
    "messages": ("A 20 MB import of 570,000 messages", upload(lambda: tiny_messages(570_000), 400)),
    "tests": ("Twelve provider Tests that hang", hanging_tests),
    "runs": ("Twelve playground runs that hang", hanging_runs),
    "exports": ("Twelve HTML exports of 1,000 turns", html_exports),
    "flood": ("One account: 200 messages, then 1,000 sockets", flood),
}


class Watch:
    """The longest waits of those who have done nothing wrong, and the most memory in use."""

    def __init__(self, server: Process, tab: Tab) -> None:
        self.server = server
        self.tab = tab
        self.health = self.stream = self.megabytes = self.helpers_megabytes = 0.0
        self.is_over = False

    async def run(self) -> None:
        await asyncio.gather(self._ask_health(), self._chat())

    async def _ask_health(self) -> None:
        async with harness.session() as http:
            while not self.is_over:
                start = time.monotonic()
                await (await http.get(f"{self.server.url}/healthz")).read()
                self.health = max(self.health, time.monotonic() - start)
                self._weigh()
                await asyncio.sleep(0.05)

    def _weigh(self) -> None:
        with suppress(psutil.NoSuchProcess):
            helpers = [
                child for child in self.server.child.children() if "helper_process" in str(child.cmdline())
            ]
            in_helpers = sum(child.memory_info().rss for child in helpers) / 2**20
            self.helpers_megabytes = max(self.helpers_megabytes, in_helpers)
        self.megabytes = max(self.megabytes, self.server.megabytes)

    async def _chat(self) -> None:
        while not self.is_over:
            reader = await self.tab.ask("load tokens=75 stamps=3")
            self.stream = max(self.stream, reader.first / 1000, max(reader.lags.values()) / 1000)


async def measure(name: str) -> Watch:
    servers = {"noisy": {"command": sys.executable, "args": ["-c", NOISY_SERVER]}} if name == "mcp" else {}
    (harness.SCRATCH / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    with (harness.SCRATCH / "server.log").open("w") as log:
        server = harness.tracechat(
            TRACECHAT_TOOLS="benchmarks/sample_tools.py",
            TRACECHAT_MCP_CONFIG=harness.SCRATCH / "mcp.json",
            stderr=log,
        )
    server.child.rlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    await server.ready()
    ((_, cookie),) = await harness.sign_in(server, 1)
    (admin,) = await harness.sign_in(server, 1, is_superuser=True, is_staff=True)
    tab = await Tab(server, cookie).open()
    await tab.ask("load tokens=1")
    watch = Watch(server, tab)
    watching = asyncio.create_task(watch.run())
    await CASES[name][1](Culprit(server, *admin))
    watch.is_over = True
    await watching
    await tab.close()
    server.kill()
    return watch


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    names = parser.parse_args().cases or list(CASES)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    harness.provider()
    watches = []
    print("| Case | `/healthz` | Another user's stream | Peak memory | In helpers |\n|---|--:|--:|--:|--:|")
    for name in names:
        watches.append(watch := await measure(name))
        waits = f"{watch.health * 1000:,.0f} ms | {watch.stream * 1000:,.0f} ms"
        memory = f"{watch.megabytes:,.0f} MB | {watch.helpers_megabytes:,.0f} MB"
        print(f"| {CASES[name][0]} | {waits} | {memory} |", flush=True)
    stall = max(max(watch.health, watch.stream) for watch in watches)
    print(f"The longest stall was {stall * 1000:,.0f} ms.")
    sys.exit(stall >= MAX_STALL_SECONDS or max(watch.megabytes for watch in watches) > MAX_MEGABYTES)


if __name__ == "__main__":
    asyncio.run(main())
