"""Reads a message's content: text, calls and results, as each program writes them."""

from typing import Any

from django.utils.translation import gettext as _

from conversations.interchange.said import Call, Said, Unreadable, as_text, first_of
from conversations.llm.request import Json
from conversations.record.results import DENIED

TEXT = ("text", "input_text", "output_text", "summary_text", "refusal")
REASONING = ("thinking", "reasoning", "reasoning_text", "reasoningContent")
CALL = ("tool_use", "toolUse", "tool_call", "tool-call", "functionCall", "function_call", "mcp_tool_use")
RESULT = (
    "tool_result",
    "toolResult",
    "tool-result",
    "tool_call_response",
    "functionResponse",
    "function_response",
    "mcp_tool_result",
)
MEDIA = (
    *("image", "image_url", "input_image", "audio", "input_audio", "video", "video_url"),
    *("file", "input_file", "document", "inlineData", "inline_data", "fileData", "file_data"),
)
# These say nothing that a person could read.
EMPTY = ("redacted_thinking", "cachePoint", "step-start", "thoughtSignature")
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "params", "tool_input", "kwargs")
ID_KEYS = ("tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "callId")
NAME_KEYS = ("name", "toolName", "tool_name")
OTHER_CALL_KEYS = {
    *ID_KEYS,
    *NAME_KEYS,
    *ARGUMENT_KEYS,
    "id",
    "type",
    "index",
    "function",
    "custom",
    "status",
}


def add_content(said: Said, content: object) -> list[Said]:
    """Fills the message in, and returns the results that were among its parts."""
    if not isinstance(content, list):
        said.content = as_text(content)
        return []
    texts = []
    results = []
    hosted: dict[str, Call] = {}
    for part in content:
        kind, fields = _kind_of(part)
        if kind in REASONING or fields.get("thought") is True:
            said.reasoning += reasoning_of(fields)
        elif kind in TEXT:
            texts.append(_text_of(fields))
        elif kind in MEDIA:
            texts.append(f"[{kind}]")
        elif kind in CALL:
            said.calls.append(call_of(fields))
        elif kind in RESULT:
            results.append(result_of(fields))
        elif kind == "server_tool_use":
            said.calls.append(call_of(fields))
            hosted[said.calls[-1].id] = said.calls[-1]
            said.calls[-1].hosted_output = ""
        elif kind.endswith("_tool_result") and (call := hosted.get(as_text(fields.get("tool_use_id")))):
            output = fields.get("content")
            call.hosted_output = as_text(output)
            call.hosted_failed = isinstance(output, dict) and str(output.get("type")).endswith("_error")
        elif kind not in EMPTY:
            raise Unreadable(_("a part of the type “%s” cannot be read") % kind[:50])
    said.content = "\n".join(filter(None, texts))
    return results


def call_of(call: object) -> Call:
    if not isinstance(call, dict):
        raise Unreadable(_("a call must be an object"))
    inner = first_of(call, "function", "custom")
    fields = call | inner if isinstance(inner, dict) else {"name": inner} | call
    name = first_of(fields, *NAME_KEYS)
    if not isinstance(name, str):
        raise Unreadable(_("a call has no “name”"))
    if not fields.keys() & ARGUMENT_KEYS and (unknown := sorted(fields.keys() - OTHER_CALL_KEYS)):
        raise Unreadable(_("a call has “%s” in place of “arguments”") % unknown[0][:50])
    return Call(
        name=name,
        arguments=as_text(first_of(fields, *ARGUMENT_KEYS)),
        id=as_text(first_of(fields, *ID_KEYS, "id")),
        freeform=fields.get("type") in ("custom", "custom_tool_call"),
    )


def result_of(fields: Json) -> Said:
    output = first_of(fields, "content", "output", "result", "response")
    is_error = first_of(fields, "is_error", "isError") is True or fields.get("status") in ("error", "failed")
    match output:
        case {"type": "execution-denied"} if "toolCallId" in fields:
            is_error = True
            output = f"{DENIED} {output.get('reason') or ''}".strip()
        case {"type": kind, "value": value} if "toolCallId" in fields:
            is_error = is_error or str(kind).startswith("error")
            output = value
        case {"error": error} if error and len(output) == 1 and "response" in fields:  # Gemini's convention
            is_error = True
            output = error
    return Said(
        "tool",
        _output_text(output),
        call_id=as_text(first_of(fields, *ID_KEYS)),
        own_id=as_text(fields.get("id")),
        name=as_text(first_of(fields, *NAME_KEYS)),
        is_error=is_error,
    )


def _text_of(part: Json) -> str:
    if part and not part.keys() & {"text", "refusal", "content"}:
        raise Unreadable(_("a text part has no “text”"))
    text = first_of(part, "text", "refusal", "content")
    return as_text(text.get("value", text) if isinstance(text, dict) else text)


def holds_results(content: object) -> bool:
    """Whether a tool's message wraps its results in parts that name their calls."""
    parts = content if isinstance(content, list) else []
    return bool(parts) and all(_kind_of(part)[0] in RESULT for part in parts)


def reasoning_of(value: Any) -> str:
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(reasoning_of, value)))
    if isinstance(value, dict):
        keys = ("thinking", "reasoning", "reasoningText", "text", "summary", "content")
        return reasoning_of(next((value[key] for key in keys if value.get(key)), None))
    return as_text(value)


def _output_text(output: object) -> str:
    """A list is a list of parts only if each has just a part's fields. Records may have a `type` too."""
    if isinstance(output, list) and output:
        texts = [_text_of_part(part) for part in output]
        if None not in texts:
            return "\n".join(filter(None, texts))
    return as_text(output)


def _text_of_part(part: object) -> str | None:
    if not isinstance(part, dict):
        return None
    kind = part.get("type")
    others = part.keys() - {"type", "cache_control", "citations", "annotations", "_meta", "id", "detail"}
    if kind in TEXT and others <= {"text"} and part.keys() != {"type", "id", "text"}:
        return as_text(part.get("text"))
    has_payload = others & {"image_url", "input_audio", "file_id", "file_data"} or others == {
        "data",
        "mimeType",
    }
    is_wrapped = others in ({"source"}, {"file"}) and isinstance(first_of(part, "source", "file"), dict)
    return f"[{kind}]" if kind in MEDIA and len(others) <= 2 and (has_payload or is_wrapped) else None


def _kind_of(part: object) -> tuple[str, Json]:
    """Gemini and Bedrock name a part by its key, and the others by its `type`."""
    if not isinstance(part, dict):
        return "text", {"text": part}
    if "type" in part:
        return str(part["type"]), part
    for kind in (*CALL, *RESULT, *REASONING, *MEDIA, *TEXT, *EMPTY):
        if part.get(kind) is not None:
            return kind, _without_bedrocks_wrappers(part[kind]) if isinstance(part[kind], dict) else part
    return next(iter(part), "text"), part


def _without_bedrocks_wrappers(fields: Json) -> Json:
    match fields:
        case {"content": list(parts)} if "toolUseId" in fields and all(
            isinstance(part, dict) for part in parts
        ):
            texts = [as_text(first_of(part, "text", "json")) or f"[{', '.join(part)}]" for part in parts]
            return fields | {"content": "\n".join(texts)}
    return fields
