"""Mends what a server sends before the SDK checks it, since one flaw would make it refuse the whole reply."""

import json
from typing import Any

from mcp import types
from mcp.client import MCPMessage, SendNext
from pydantic import TypeAdapter, ValidationError

from tools.arguments import Json

CONTENT: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)
HINTS = ("readOnlyHint", "idempotentHint", "destructiveHint", "openWorldHint")


async def mend_replies(message: MCPMessage[Any], call_next: SendNext) -> Json:
    reply = await call_next(message)
    if message.method == "tools/list":
        named = [each for each in reply.get("tools") or [] if isinstance(each, dict) and each.get("name")]
        return _without_nulls(reply) | {"tools": [_tool(each) for each in named]}
    if message.method == "tools/call" and reply.get("resultType", "complete") == "complete":
        return _result(_without_nulls(reply))
    return reply


def _tool(listed: Json) -> Json:
    """Only what we use. The output schema is not, since a call that ran has not failed for its shape."""
    schema = _without_nulls(listed.get("inputSchema")) | {"type": "object"}
    if "properties" in schema:
        properties = schema["properties"] if isinstance(schema["properties"], dict) else {}
        schema["properties"] = {
            name: each if isinstance(each, dict) else {} for name, each in properties.items()
        }
    if not isinstance(schema.get("required", []), list):
        del schema["required"]
    annotations = _without_nulls(listed.get("annotations"))
    texts = {"title": annotations.get("title")} | _without_nulls(listed)
    return {
        **{key: str(texts[key]) for key in ("name", "title", "description") if texts.get(key)},
        "inputSchema": schema,
        "annotations": {hint: annotations[hint] is True for hint in HINTS if hint in annotations},
    }


def _result(reply: Json) -> Json:
    content = reply.get("content", [reply["toolResult"]] if "toolResult" in reply else [])
    parts = [_part(each) for each in (content if isinstance(content, list) else [content])]
    if not isinstance(reply.get("structuredContent", {}), dict):  # older versions allow only an object
        reply["structuredContent"] = {"result": reply["structuredContent"]}
    return reply | {"content": parts}


def _part(part: object) -> object:
    try:
        CONTENT.validate_python(part, by_name=False)
    except ValidationError:
        return {
            "type": "text",
            "text": part if isinstance(part, str) else json.dumps(part, ensure_ascii=False),
        }
    return _without_nulls(part)


def _without_nulls(value: object) -> Json:
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else {}
