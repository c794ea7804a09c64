"""Everything for which one of the large providers answers 400."""

import json
import re

from openai.types.responses import ResponseInputItemParam, ToolParam
from pydantic import TypeAdapter

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def check_chat(body):
    json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    assert body.get("tools") != [], "empty tools"
    assert body.get("tools") or not {"tool_choice", "parallel_tool_calls"} & body.keys(), (
        "choice without tools"
    )
    assert all(NAME.fullmatch(tool[tool["type"]]["name"]) for tool in body.get("tools", [])), "tool name"
    waiting = []
    previous = None
    for message in body["messages"]:
        role = message["role"]
        calls = message.get("tool_calls")
        assert (role == "tool") == bool(waiting), "calls and results do not pair up"
        assert (message.get("content") or "").strip() or calls, f"empty {role} message"
        assert role != "user" or previous in (None, "system", "assistant"), f"user after {previous}"
        assert role != "system" or previous is None, "late system message"
        if role == "tool":
            assert message["tool_call_id"] in waiting, "a result for no call"
            waiting.remove(message["tool_call_id"])
        elif calls is not None:
            waiting = [call["id"] for call in calls]
            assert waiting and all(waiting) and len(set(waiting)) == len(waiting), "call ids"
            for function in (call["function"] for call in calls if call["type"] == "function"):
                assert NAME.fullmatch(function["name"]), "call name"
                assert isinstance(json.loads(function["arguments"]), dict), "arguments"
        previous = role
    assert not waiting, "a call without a result"


def check_responses(body):
    """Against the SDK's own types."""
    assert body["store"] is False
    TypeAdapter(list[ToolParam]).validate_python(body.get("tools", []))
    TypeAdapter(list[ResponseInputItemParam]).validate_python(body["input"])
    kinds = [(item.get("type", ""), item.get("call_id")) for item in body["input"]]
    calls = [
        (f"{kind}_output", call_id)
        for kind, call_id in kinds
        if kind in ("function_call", "custom_tool_call")
    ]
    assert calls == [pair for pair in kinds if pair[0].endswith("_output")], (
        "calls and outputs do not pair up"
    )
