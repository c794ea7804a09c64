"""Reads OpenAI-format conversations from JSON or JSONL. A fault names its place."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from conversations.refusals import Refused

MAX_MESSAGES = 10_000
MAX_VALUES = 1_000_000
WHITESPACE = re.compile(r"[\s\ufeff]*")
# A key, a text, the start of a list or an object, or any other value.
TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s,:"\[\]{}]++', re.S)


def _as_text(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(part, dict) and "type" in part for part in value):
        return "\n".join(str(part.get("text", part.get("refusal", f"[{part['type']}]"))) for part in value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


Text = Annotated[str, BeforeValidator(_as_text)]


class Loose(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Call(Loose):
    id: str | None = None
    type: str | None = None
    name: str
    arguments: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, data: Any) -> Any:
        inner = (data.get("function") or data.get("custom")) if isinstance(data, dict) else None
        return data | {"arguments": inner.get("input")} | inner if isinstance(inner, dict) else data


class Said(Loose):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Text = ""
    refusal: Text = ""
    reasoning_content: Text = ""
    tool_calls: list[Call] | None = None
    function_call: Call | None = None
    tool_call_id: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _says_something(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.keys() & {"content", "tool_calls", "function_call", "refusal"}:
            raise ValueError('"content" is missing')
        return data


class Transcript(Loose):
    messages: list[Said] = Field(fail_fast=True)
    tools: list[dict[str, Any]] | None = None
    model: str | None = None
    place: str = ""


def read(data: bytes) -> list[Transcript]:
    try:
        text = data.decode(json.detect_encoding(data))
        _check_size(text)
        documents = list(_documents(text))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(
            _("Line %(line)d is not UTF-8 text. Save the file as UTF-8.") % {"line": line}
        ) from None
    except json.JSONDecodeError as error:
        where = {"line": error.lineno, "column": error.colno, "reason": error.msg}
        problem = _("Line %(line)d, column %(column)d is not valid JSON: %(reason)s.") % where
        hint = _("JSON needs double quotes, and allows no comments, trailing commas or code fences.")
        raise Refused(f"{problem} {hint}") from None
    except (RecursionError, ValueError):
        raise Refused(_("The file is nested too deeply, or has a number with thousands of digits.")) from None
    if documents and all(isinstance(value, dict) and "role" in value for _line, value in documents):
        documents = [(1, [value for _line, value in documents])]  # a message on each line
    found = [each for line, value in documents for each in _transcripts(value, line)]
    if sum(_length_of(value) for value, _place in found) > MAX_MESSAGES:
        raise too_many_messages()
    transcripts = [_validated(value, place) for value, place in found]
    if not transcripts:
        raise Refused(_("The file holds no conversation."))
    return transcripts


def too_many_messages() -> Refused:
    return Refused(_("The file has more than %(limit)d messages. Split it.") % {"limit": MAX_MESSAGES})


def _check_size(text: str) -> None:
    """Before parsing: 20 MB of tiny values would take hundreds of megabytes as objects."""
    start = WHITESPACE.match(text)
    if start and text[start.end() : start.end() + 1] not in ("{", "[", ""):
        raise json.JSONDecodeError("Expecting { or [", text, start.end())
    roles = 0
    for count, token in enumerate(TOKEN.finditer(text)):
        roles += text.startswith('"role"', token.start())
        if count > MAX_VALUES:
            if roles > MAX_MESSAGES:
                raise too_many_messages()
            raise Refused(
                _("The file has more than %(limit)d JSON values. Split it.") % {"limit": MAX_VALUES}
            )


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder()
    position = 0
    line = 1
    counted = 0
    while (gap := WHITESPACE.match(text, position)) and gap.end() < len(text):
        line = line + text.count("\n", counted, gap.end())
        counted = gap.end()
        value, position = decoder.raw_decode(text, gap.end())
        yield line, value


def _transcripts(value: Any, line: int) -> Iterator[tuple[dict[str, Any], str]]:
    place = _("The conversation at line %(line)d") % {"line": line}
    if isinstance(value, list) and all(isinstance(item, dict) and "messages" in item for item in value):
        yield from ((item, f"{place} [{n}]") for n, item in enumerate(value))
    else:
        yield (value if isinstance(value, dict) else {"messages": value}), place


def _length_of(transcript: dict[str, Any]) -> int:
    messages = transcript.get("messages")
    return max(1, len(messages)) if isinstance(messages, list) else 1


def _validated(value: dict[str, Any], place: str) -> Transcript:
    try:
        return Transcript.model_validate(value | {"place": place})
    except ValidationError as error:
        problem = error.errors()[0]
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in problem["loc"])
        raise Refused(f"{place}, {path.lstrip('.')}: {problem['msg']}") from None
