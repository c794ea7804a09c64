"""The offline demo stands where a provider would: a Chat Completions request in, its chunks out."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, Iterator

from conversations.demo import answers, planner
from conversations.llm.request import Endpoint, Json
from tools.builtin.places import CHINESE

MAX_QUESTION = 1000
# Slow enough to watch the calls and the answer arrive.
SECONDS_PER_CHUNK = 0.015


async def stream(
    endpoint: Endpoint, path: str, body: Json, is_flowing: object
) -> AsyncGenerator[list[Json], None]:
    reply = await asyncio.to_thread(_reply, body)  # its rules can take 0.2 s over a strange question
    for delta in _text_deltas(reply) if isinstance(reply, str) else _call_deltas(reply):
        await asyncio.sleep(SECONDS_PER_CHUNK)
        yield [{"choices": [{"delta": delta}]}]
    yield [{"choices": [{"finish_reason": "stop" if isinstance(reply, str) else "tool_calls"}]}]


def _reply(body: Json) -> str | list[planner.Call]:
    messages = body["messages"]
    question, *earlier = [m["content"][:MAX_QUESTION] for m in reversed(messages) if m["role"] == "user"][:6]
    chinese = len(CHINESE.findall(question)) > len(re.findall("[A-Za-z]{2,}", question))
    if messages[-1]["role"] == "tool":
        return answers.from_results(_latest_results(messages), chinese)
    last_answer = messages[-2].get("content", "") if earlier else ""
    choice = body.get("tool_choice", "auto")
    offered = [] if choice == "none" else [tool[tool["type"]]["name"] for tool in body.get("tools", [])]
    wanted = planner.spelled_out(question, offered) or planner.calls_for(question, earlier, last_answer)
    calls = [call for call in wanted if call[0] in offered]
    if not calls and offered and choice != "auto":
        calls = planner.forced_calls("get_time" if "get_time" in offered else offered[0], question)
    return calls or (answers.TOOLS_OFF if wanted else answers.HELP)[chinese]


def _latest_results(messages: list[Json]) -> list[tuple[str, Json, str]]:
    calls = next(message["tool_calls"] for message in reversed(messages) if message["role"] == "assistant")
    return [
        (call["function"]["name"], json.loads(call["function"]["arguments"]), result["content"])
        for call, result in zip(calls, messages[-len(calls) :], strict=True)
    ]


def _text_deltas(text: str) -> Iterator[Json]:
    size = max(8, len(text) // 60)
    return ({"content": piece} for piece in re.findall(rf".{{1,{size}}}", text, re.S))


def _call_deltas(calls: list[planner.Call]) -> Iterator[Json]:
    for index, (name, arguments) in enumerate(calls):
        text = json.dumps(arguments, ensure_ascii=False)
        half = len(text) // 2
        yield {"tool_calls": [{"index": index, "id": f"call_{index}", "function": {"name": name}}]}
        for piece in (text[:half], text[half:]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
