"""The benchmarks' model: `python -m benchmarks.provider PORT`. The newest user message picks the script.

load [tokens=400] [rate=50] [shape=mixed] [calls=4]   get_time calls, then a paced Markdown answer
chaos [approval=1]                                    the chaos tools, then a short answer
big                                                   one call with a 5 MB result
many tool=NAME count=N [ARGUMENT=VALUE …]             that many calls of a tool
awkward text=NAME                                     one of the AWKWARD answers, or with "endless", one without end

The model named `hang` never replies. Every twentieth token is T<epoch ms>T, from which a client measures its lag.
"""

import asyncio
import json
import re
import sys
import time
import uuid
from collections.abc import Iterable
from itertools import cycle, repeat

CITIES = ["北京", "上海", "Paris", "Tokyo"]
SHAPES = {
    "mixed": (
        "",
        "It| is| already| evening| in| **|Tokyo|**| when| Europe| sits| down| to| lunch|,| so| mornings| work| best|."
        "|\n\n|-| 北京|比|巴黎|早|七小时|\n|-| Use| `|UTC|`| in| invitations|\n\n",
    ),
    "prose": ("", "Some| plain| words| with| **|emphasis|**| in| them|.| " * 8 + "|\n\n"),
    "code": ("```python\n", "total| +=| price|(|item|)|  #| each|\n"),
    "table": ("| City | Note |\n|---|---|\n", "¦ Paris| ¦| a| mild| and| dry| day| ¦\n"),
}
AWKWARD = {
    "hyphens": "| a |\n" + "-" * 64_000,
    "spaces": "```c\nx" + " " * 6000 + "\n```",
    "lines": "".join(f"```c\nx{n}" + (" " * 990 + "\n") * 19 + "```\n\n" for n in range(5)),
    "addresses": 'a@b.c"' * 150_000,
    "paragraphs": "a\n\n" * 300_000,
}


def script(body: dict) -> tuple[list, dict]:
    """The calls to make, if it is time for calls, and the options."""
    prompt = next(m["content"] for m in reversed(body["messages"]) if m["role"] == "user")
    options = dict(re.findall(r"(\w+)=(\w+)", prompt))
    calls = [("get_time", {"city": city}) for city in CITIES[: int(options.get("calls", 4))]]
    if prompt.startswith("awkward"):
        return [], options
    if prompt.startswith("chaos"):
        from tests.support import strict

        strict.check_chat(body)  # a history that a real provider would refuse ends in a failed turn
        names = ["once", "repeatable", *(["once_approved"] if "approval" in options else [])]
        calls = [(name, {"key": uuid.uuid4().hex}) for name in names]
        options = {"tokens": 60, "stamps": 1}
    elif prompt.startswith("many"):
        name = options.pop("tool")
        count = int(options.pop("count"))
        calls = [(name, options)] * count
        options = {"tokens": 1}
    elif prompt.startswith("big"):
        calls = [("big", options)]
        options = {"tokens": 1}
    return calls if body["messages"][-1]["role"] == "user" else [], options


def awkward_pieces(name: str) -> Iterable[str]:
    if name == "endless":
        return repeat("and so on " * 40)
    text = AWKWARD[name]
    return (text[start : start + 1000] for start in range(0, len(text), 1000))


async def complete(body: dict, writer: asyncio.StreamWriter) -> None:
    def write(data: bytes) -> None:
        if writer.is_closing():
            raise ConnectionResetError
        writer.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(delta: dict, finish: str | None = None, **more: object) -> None:
        chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        write(f"data: {json.dumps(chunk | {'choices': choices} | more)}\n\n".encode())

    if body["model"] == "hang":
        await asyncio.Event().wait()
    calls, options = script(body)
    tokens = 0 if calls else int(options.get("tokens", 400))
    rate = int(options.get("rate", 50))
    writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
    for index, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": ""}
        event(
            {
                "tool_calls": [
                    {"index": index, "id": uuid.uuid4().hex, "type": "function", "function": function}
                ]
            }
        )
        for part in re.findall(r"\w+|\W+", json.dumps(arguments, ensure_ascii=False)):
            event({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    if "text" in options:
        tokens = 0
        for text in awkward_pieces(options["text"]):
            event({"content": text})
            await writer.drain()
            await asyncio.sleep(0.002)
    opening, pattern = SHAPES[options.get("shape", "mixed")]
    words = cycle(word.replace("¦", "|") for word in pattern.split("|"))
    start = time.monotonic()
    for n in range(tokens):
        is_stamp = n % int(options.get("stamps", 20)) == 0
        event(
            {
                "content": (opening if n == 0 else "")
                + (f" T{time.time() * 1000:.0f}T " if is_stamp else next(words))
            }
        )
        if rate:
            await asyncio.sleep(start + (n + 1) / rate - time.monotonic())
    event({}, "tool_calls" if calls else "stop")
    event(
        {},
        choices=[],
        usage={"prompt_tokens": 100, "completion_tokens": tokens, "total_tokens": 100 + tokens},
    )
    write(b"data: [DONE]\n\n")
    write(b"")


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = int(re.search(rb"(?i)content-length: *(\d+)", head)[1])
            await complete(json.loads(await reader.readexactly(length)), writer)
    except (asyncio.IncompleteReadError, ConnectionError):
        pass
    finally:
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]), backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
