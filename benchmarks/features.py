"""Each feature's time through HTTP or its command, on a usual amount of data and on ten times as much."""

import asyncio
import io
import json
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import count

from benchmarks import harness
from benchmarks.harness import Process, Tab
from conversations.interchange.importing import import_file
from conversations.models import Conversation, Message, Turn

# Turns in one conversation, and conversations in one sidebar.
SIZES = [(100, 1000), (1000, 10_000)]


def transcript(turns: int) -> bytes:
    messages = []
    for n in range(turns):
        made = [
            {"id": f"c{n}-{k}", "function": {"name": "get_time", "arguments": '{"city": "北京"}'}}
            for k in range(4)
        ]
        output = json.dumps(
            {"place": "Beijing, China", "time": "14:05", "date": "2027-01-02", "timezone": "Asia/Shanghai"}
        )
        messages += [{"role": "user", "content": f"Question {n}"}, {"role": "assistant", "tool_calls": made}]
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": output} for call in made]
        messages.append({"role": "assistant", "content": "Some **words** about the time.\n\n" * 40})
    return json.dumps(messages).encode()


def fill(user, conversations: int) -> None:
    rows = Conversation.objects.bulk_create(
        Conversation(owner=user, title=f"Chat {n}") for n in range(conversations)
    )
    turns = Turn.objects.bulk_create(Turn(conversation=row, status="done") for row in rows)
    Message.objects.bulk_create(
        Message(turn=turn, position=n, role=role, content="Some words. " * 60)
        for turn in turns
        for n, role in enumerate(["user", "assistant"])
    )


async def measurements(
    server: Process, sizes: tuple[int, int]
) -> AsyncIterator[tuple[str, Callable[[], Awaitable]]]:
    ((user, cookie),) = await harness.sign_in(server, 1, is_superuser=True, is_staff=True)
    data = transcript(sizes[0])
    (conversation,) = import_file(user, io.BytesIO(data))
    fill(user, sizes[1])
    tab = await Tab(server, cookie).open(conversation.get_absolute_url())
    last = conversation.turns.latest("pk").pk

    def get(path: str) -> Callable[[], Awaitable]:
        async def fetch() -> None:
            await (await tab.http.get(server.url + path, headers={"Accept-Encoding": "gzip"})).read()

        return fetch

    async def ask(*arguments: str) -> None:
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "manage.py",
            "ask",
            *arguments,
            "--json",
            stdout=-1,
            env=os.environ | {"DJANGO_ALLOW_ASYNC_UNSAFE": ""},
        )
        await process.communicate()
        assert process.returncode == 0

    async def send() -> float:
        return (await tab.ask("load calls=0 tokens=1")).first

    yield "Open the conversation", get(tab.path)
    yield "Send in it, to the first token", send
    yield "New chat page, with the sidebar", get("/")
    yield "Search chats, no match", get("/c/?q=北京")
    yield "Inspector, requests", get(f"/turns/{last}/inspector/?tab=requests")
    yield "Replay", get(f"{tab.path}replay/")
    yield "Make a share link", lambda: tab.post(f"{tab.path}share/", last_turn=last, outputs="on")
    yield "Open it", get(conversation.shares.first().get_absolute_url())
    for kind in ("html", "md", "json"):
        yield f"Export as {kind}", get(f"{tab.path}export.{kind}")
    yield (
        "`ask` in the conversation",
        lambda: ask("load calls=0 tokens=1", "--user", user.username, "--conversation", str(conversation.pk)),
    )
    text = {"argument-text": "x" * sizes[1] * 100}
    yield "An MCP call echoing 0.1 MB, or 1 MB", lambda: tab.post("/tools/s_echo/", **text)
    # Each differs, or it would be recognised as imported already.
    files = (data.replace(b"Question", b"Question %d" % n) for n in count())
    yield "Import", lambda: tab.post("/import/", file=io.BytesIO(next(files)))
    await tab.close()


async def main() -> None:
    sample = {"command": sys.executable, "args": ["tests/support/mcp_server.py"], "autoApprove": ["echo"]}
    (harness.SCRATCH / "mcp.json").write_text(json.dumps({"mcpServers": {"s": sample}}))
    harness.provider()
    server = harness.tracechat(TRACECHAT_MCP_CONFIG=harness.SCRATCH / "mcp.json")
    await server.ready()
    table: dict[str, list[str]] = {}
    for sizes in SIZES:
        async for name, action in measurements(server, sizes):

            async def timed(action=action) -> float:
                start = time.perf_counter()
                result = await action()
                return result if isinstance(result, float) else (time.perf_counter() - start) * 1000

            table.setdefault(name, []).append(f"{await harness.median_of(3, timed):,.0f} ms")
    print("\n".join(f"| {name} | {' | '.join(times)} |" for name, times in table.items()))


if __name__ == "__main__":
    asyncio.run(main())
