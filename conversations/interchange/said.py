"""A log's messages, in no program's format."""

import json
from dataclasses import dataclass, field
from typing import Any

from conversations.llm.request import Json


class Unreadable(Exception):
    """What is wrong with one message, in the reader's language. Whoever catches it knows the place."""


@dataclass
class Call:
    name: str
    arguments: str
    id: str = ""
    freeform: bool = False
    # Set for a tool that the provider ran, whose result comes with the call.
    hosted_output: str | None = None
    hosted_failed: bool = False


@dataclass
class Said:
    role: str
    content: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    # Of a result: what it says about its call.
    call_id: str = ""
    own_id: str = ""
    name: str = ""
    is_error: bool = False
    # Formats that keep one reply as several items set this on each, so that they are joined.
    is_fragment: bool = False
    place: str = field(default="", repr=False)


@dataclass
class Log:
    messages: list[Said]
    tools: list[Json]
    model: str
    place: str = field(repr=False)


def first_of(fields: Json, *names: str) -> Any:
    """The same thing has a different name in each format."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
