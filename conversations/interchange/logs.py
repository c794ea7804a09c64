"""Finds the conversations in a file's documents: requests, with their replies where the log has them."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from conversations.interchange import json_files, messages
from conversations.interchange.said import Log, Said, Unreadable, as_text, first_of
from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.llm.text import clean_json
from conversations.refusals import Refused

HISTORY_KEYS = ("messages", "input", "contents")
REQUEST_KEYS = ("request", "body")
REPLY_KEYS = ("response", "output", "completion", "body", "message")
PROMPT_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")
# A key by which a format that we cannot read is known.
OTHER_FORMATS = {
    "mapping": "ChatGPT",
    "chat_messages": "Claude.ai",
    "conversations": "ShareGPT",
    "parentUuid": "Claude Code",
    "leafUuid": "Claude Code",
    "resourceSpans": "OpenTelemetry",
    "chat": "Open WebUI",
    "instruction": "Alpaca",
}
# A message as the file has it, and its place.
Placed = tuple[Any, str]


def read(documents: list[tuple[int, Any]]) -> list[Log]:
    found: list[tuple[Json, list[Placed], str]]
    if any(messages.is_message(value) and not _is_conversation(value) for _line, value in documents):
        placed = [(value, _("Line %(line)d") % {"line": line}) for line, value in documents]
        for value, place in placed:
            _refuse_other_formats(value, place)
        found = [({}, placed, placed[0][1])]
    else:
        found = [each for line, value in documents for each in _conversations(value, line)]
    if sum(max(1, len(placed)) for _request, placed, _place in found) > json_files.MAX_MESSAGES:
        raise json_files.too_many_messages()
    return [_log(*each) for each in found]


def _is_conversation(value: object) -> bool:
    """Unless it is a call, whose `input` is its arguments."""
    if not isinstance(value, dict) or "role" in value or value.keys() >= {"type", "name", "input"}:
        return False
    return bool(value.keys() & {*HISTORY_KEYS, *REQUEST_KEYS})


def _conversations(value: Any, line: int) -> Iterator[tuple[Json, list[Placed], str]]:
    place = _("The conversation at line %(line)d") % {"line": line}
    if isinstance(value, list) and all(isinstance(item, list) or _is_conversation(item) for item in value):
        yield from (_conversation(item, f"{place} [{n}]") for n, item in enumerate(value))
    else:
        yield _conversation(value, place)


def _conversation(value: Any, place: str) -> tuple[Json, list[Placed], str]:
    if isinstance(value, list):
        _refuse_other_formats(next(iter(value), None), place)
        value = {"messages": value}
    outer = value if isinstance(value, dict) else {}
    inner = first_of(outer, *REQUEST_KEYS)
    request = inner if isinstance(inner, dict) else outer
    key = next((key for key in HISTORY_KEYS if key in request), "")
    history = request.get(key)
    if key != "messages" and isinstance(history, str):
        _refuse_other_formats(request, place)
        history = [{"role": "user", "content": history}]
    if not isinstance(history, list):
        _refuse_other_formats(value, place)
        raise Refused(_("%s: there is no list of “messages”.") % place)
    if key == "contents":  # Gemini leaves the user's role out
        history = [{"role": "user"} | each if isinstance(each, dict) else each for each in history]
    placed = [(message, f"{place}, {key}[{n}]") for n, message in enumerate(history)]
    if prompt := first_of(request, *PROMPT_KEYS):
        content = prompt.get("parts") if isinstance(prompt, dict) else prompt
        placed.insert(0, ({"role": "system", "content": content}, place))
    reply = _reply(outer)
    if not reply and (kept := first_of(outer, "response", "output", "completion")):
        if not isinstance(kept, str):
            raise Refused(_("%s: the response beside its messages cannot be read.") % place)
        reply = _reply(structure(kept)) or [{"role": "assistant", "content": kept}]
    # Some logs keep the reply both among the messages and beside them.
    if history[len(history) - len(reply) :] != reply:
        placed += [(message, _("%s, its reply") % place) for message in reply]
    return request, placed, place


def _reply(value: object) -> list[Any]:
    """The messages of a response that is kept beside its request."""
    match value:
        case {"choices": [{"message": message}, *_others]} | {"candidates": [{"content": message}, *_others]}:
            return [message]
        case {"role": _role}:
            return [value]
        case {"content": content, **rest} if not rest.keys() & HISTORY_KEYS:
            return [{**rest, "role": "assistant", "content": content}]
        case dict():
            return next(filter(None, (_reply(value.get(key)) for key in REPLY_KEYS)), [])
        case list(items) if all(map(messages.is_message, items)):
            return items
    return []


def _refuse_other_formats(value: object, place: str) -> None:
    if isinstance(value, dict) and "role" not in value:
        for key in value.keys() & OTHER_FORMATS.keys():
            message = _("%(place)s: this is in the format of %(name)s, which cannot be imported.")
            raise Refused(message % {"place": place, "name": OTHER_FORMATS[key]})


def _log(request: Json, placed: list[Placed], place: str) -> Log:
    said: list[Said] = []
    for message, its_place in placed:
        try:
            for each in messages.read(message):
                each.place = its_place
                _append(said, each)
        except Unreadable as problem:
            raise Refused(f"{its_place}: {problem}.") from None
    return Log(said, _tools(request), as_text(first_of(request, "model", "modelId")), place)


def _append(said: list[Said], new: Said) -> None:
    """The Responses API keeps one reply's reasoning, text and calls as an item each."""
    last = said[-1] if said else None
    is_same_reply = last and last.role == new.role == "assistant" and (last.is_fragment or new.is_fragment)
    if not (last and is_same_reply) or (last.content and new.content and not last.calls):
        said.append(new)
        return
    last.content = "\n\n".join(filter(None, [last.content, new.content]))
    last.reasoning = "\n\n".join(filter(None, [last.reasoning, new.reasoning]))
    last.calls += new.calls
    last.is_fragment = True


def _tools(request: Json) -> list[Json]:
    """In the flat form of the Responses API, whichever form the file has."""
    bedrocks = request.get("toolConfig")
    lists = [
        request.get("tools"),
        request.get("functions"),
        isinstance(bedrocks, dict) and bedrocks.get("tools"),
    ]
    tools = []
    for fields in (each for listed in lists for each in _definitions(listed)):
        tool = {"type": "custom" if fields.get("type") == "custom" else "function", "name": fields["name"]}
        if "description" in fields:
            tool["description"] = fields["description"]
        if isinstance(schema := first_of(fields, *SCHEMA_KEYS), dict):
            tool |= {
                "type": "function",
                "parameters": schema["json"] if schema.keys() == {"json"} else schema,
            }
        tools.append(clean_json(tool))
    return tools


def _definitions(listed: object) -> Iterator[Json]:
    listed = structure(listed) if isinstance(listed, str) else listed  # data sets keep them as text
    for tool in listed if isinstance(listed, list) else ():
        if isinstance(tool, dict):
            yield from _definitions(first_of(tool, "functionDeclarations", "function_declarations"))
            nested = first_of(tool, "function", "custom", "toolSpec")
            fields = tool | nested if isinstance(nested, dict) else tool
            if isinstance(fields.get("name"), str):
                yield fields
