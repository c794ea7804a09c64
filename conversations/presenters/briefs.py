"""A call's arguments and its outcome, each in a few words, and never as JSON."""

import re
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic_core import from_json

from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.models import ToolCall
from conversations.record import gist

MAX_CHARS = 160
# Enough of a call's arguments to find their first few values.
HEAD_CHARS = 1500
LOOKS_LIKE_DATA = re.compile(r"""\s*(\{\s*["'}]|\[\s*[\]\[{"'\d-]|\[(true|false|null))""")


def of_arguments(arguments: str) -> str:
    """The values alone, also while they are still streaming: 深圳, 5."""
    head = arguments[:HEAD_CHARS]
    value = _parsed(head) if head.lstrip().startswith("{") else None
    if isinstance(value, dict):
        head = ", ".join(filter(None, (_argument(name, item) for name, item in value.items())))
    return _shortened(head)


def of_outcome(call: ToolCall) -> str:
    """The tool's own summary, or else its error or its result."""
    if left_out := (call.extras or {}).get("left_out"):
        return _("Not kept: %(names)s") % {"names": ", ".join(file["name"] for file in left_out[:5])}
    if call.status in ("running", "streaming"):
        return call.progress
    if call.status not in ("succeeded", "failed"):
        return call.get_status_display()
    if not LOOKS_LIKE_DATA.match(call.summary):
        return call.summary
    if facts := (call.extras or {}).get("gist"):
        return _in_words(facts)
    value = _parsed(call.preview)
    if value is None:
        return call.summary
    return _in_words(
        gist.of(value, call.arguments[:HEAD_CHARS]), is_partial=call.output_chars > len(call.preview)
    )


def _parsed(text: str) -> Any:
    try:
        return from_json(text, allow_partial="trailing-strings")
    except ValueError:
        return structure(text)


def _argument(name: str, value: Any, depth: int = 0) -> str:
    if isinstance(value, list) and (len(value) > 4 or any(isinstance(item, dict | list) for item in value)):
        return _counted({"name": name, "count": len(value), "has_records": False})
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else [(name, item) for item in value]
        return ", ".join(filter(None, (_argument(key, item, depth + 1) for key, item in parts if depth < 3)))
    if isinstance(value, bool):
        return _named(name, value)
    return "" if value is None else str(value)


def _in_words(facts: list[Json], is_partial: bool = False) -> str:
    words = [
        _counted(fact, is_partial) if "count" in fact else _named(fact["name"], fact["value"])
        for fact in facts
    ]
    return _shortened(", ".join(words))


def _named(name: str, value: object) -> str:
    name = name.replace("_", " ")
    if isinstance(value, bool):
        answer = _("yes") if value else _("no")
        return f"{name}: {answer}" if name else answer
    return f"{name} {value}".lstrip()


def _counted(fact: Json, is_partial: bool = False) -> str:
    count = fact["count"]
    number = {"count": f"{count:,}+" if is_partial else f"{count:,}"}
    name = fact["name"].replace("_", " ")
    if name.isascii() and name.endswith("s") and not name.endswith(("ss", "us")):
        return f"{number['count']} {re.sub('ies$', 'y', name).removesuffix('s') if count == 1 else name}"
    if fact["has_records"]:
        counted = ngettext("%(count)s row", "%(count)s rows", count) % number
    else:
        counted = ngettext("%(count)s item", "%(count)s items", count) % number
    return f"{name}: {counted}" if name and name not in ("data", "result") else counted


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MAX_CHARS else line[: MAX_CHARS - 1] + "…"
