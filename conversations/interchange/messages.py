"""Reads one message or item of a log. What would be lost by guessing is refused."""

import re

from django.utils.translation import gettext as _

from conversations.interchange import parts
from conversations.interchange.said import Call, Said, Unreadable, as_text, first_of
from conversations.llm import hosted, think_tags
from conversations.llm.reply import ReplyCall
from conversations.llm.request import Json
from conversations.llm.text import StreamedText

ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython"), "tool"),
}
# Where a message has both, its parts say more than its content.
CONTENT_KEYS = ("parts", "content", "refusal")
CALL_KEYS = ("tool_calls", "toolCalls", "invalid_tool_calls", "function_call", "functionCall")
# Another key with a name like this holds calls, which must not be dropped unseen.
SOUNDS_LIKE_CALLS = re.compile(r"(tool|function)_?(calls?|uses?|invocations?|results?)\Z", re.IGNORECASE)
CALL_ITEMS = ("function_call", "custom_tool_call")
RESULT_ITEMS = ("function_call_output", "custom_tool_call_output", "function_call_result")


def is_message(value: object) -> bool:
    return isinstance(value, dict) and ("role" in value or "type" in value)


def read(message: object) -> list[Said]:
    if not isinstance(message, dict):
        raise Unreadable(_("a message must be an object with a “role”"))
    message = _without_langchains_wrapper(message)
    if "role" not in message and (item := _read_item(message)):
        return [item]
    role = _role_of(message)
    content = next((message[key] for key in CONTENT_KEYS if message.get(key)), message.get("content"))
    if role == "tool" and not parts.holds_results(content):
        if not message.keys() & {"content", "output", "result"}:
            raise Unreadable(_("“content” is missing"))
        return [parts.result_of(message)]
    _check_that_nothing_is_hidden(message)
    said = Said(role, is_fragment=message.get("type") == "message" and "stop_reason" not in message)
    said.reasoning = parts.reasoning_of(
        first_of(message, "reasoning_content", "reasoning", "thinking", "tool_plan")
    )
    results = parts.add_content(said, content)
    _add_calls(said, message)
    if role == "assistant" and not said.reasoning:
        said.content, said.reasoning = think_tags.split(said.content)
    if role == "assistant":
        return [said, *results]
    if said.calls:
        raise Unreadable(_("only the assistant can make calls"))
    return results if results and not said.content else [*results, said]


def _role_of(message: Json) -> str:
    named = message.get("role") or (message.get("type") if message.get("type") != "message" else None)
    if named is None:
        raise Unreadable(_("“role” is missing"))
    if (role := ROLES.get(str(named).lower())) is None:
        if "role" in message:
            raise Unreadable(_("the role “%s” is not system, user, assistant or tool") % str(named)[:50])
        raise Unreadable(_("an item of the type “%s” cannot be read") % str(named)[:50])
    return role


def _check_that_nothing_is_hidden(message: Json) -> None:
    if not message.keys() & {*CONTENT_KEYS, *CALL_KEYS}:
        raise Unreadable(_("“content” is missing"))
    for key, value in message.items():
        if value and key not in CALL_KEYS and SOUNDS_LIKE_CALLS.search(key):
            raise Unreadable(_("the calls in “%s” cannot be read") % key[:50])


def _add_calls(said: Said, message: Json) -> None:
    """LangChain keeps a call both as a part and in the list."""
    in_parts = {call.id for call in said.calls if call.id}
    for key in CALL_KEYS:
        given = message.get(key) or []
        if key in ("function_call", "functionCall") and said.calls:
            continue
        calls = [parts.call_of(call) for call in (given if isinstance(given, list) else [given])]
        said.calls += [call for call in calls if call.id not in in_parts]


def _without_langchains_wrapper(message: Json) -> Json:
    match message:
        case {"lc": 1, "id": [*_path, str(class_name)], "kwargs": dict(fields)}:
            message = fields | {"type": class_name.removesuffix("Chunk").removesuffix("Message")}
        case {"type": str(kind), "data": dict(fields)}:
            message = fields | {"type": kind}
    match message:
        case {"additional_kwargs": dict(extra)}:
            has_calls = message.get("tool_calls") or message.get("invalid_tool_calls")
            kept = (
                ("reasoning_content",) if has_calls else ("reasoning_content", "tool_calls", "function_call")
            )
            return message | {key: extra[key] for key in kept if key in extra}
    return message


def _read_item(item: Json) -> Said | None:
    """An item of the Responses API that is not a message."""
    kind = str(item.get("type"))
    if kind in CALL_ITEMS:
        return Said("assistant", calls=[parts.call_of(item)], is_fragment=True)
    if kind in RESULT_ITEMS:
        return parts.result_of(item)
    if kind == "reasoning":
        return Said("assistant", reasoning=parts.reasoning_of(item), is_fragment=True)
    if kind in hosted.ITEM_TYPES:
        return Said("assistant", calls=[_hosted_call(item)], is_fragment=True)
    return None


def _hosted_call(item: Json) -> Call:
    described = ReplyCall(StreamedText())
    try:
        hosted.describe(described, item)
    except (AttributeError, TypeError):
        raise Unreadable(_("an item of the type “%s” cannot be read") % item["type"]) from None
    name = as_text(item.get("name")) or item["type"].removesuffix("_call")
    return Call(
        name,
        as_text(item.get("arguments")) or described.arguments.read(final=True),
        as_text(item.get("id")),
        hosted_output=described.hosted_output,
        hosted_failed=described.hosted_failed,
    )
