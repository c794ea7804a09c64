"""A call's arguments and its outcome, each in a few words, and never as JSON."""

import re
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from conversations.llm.request import Json
from conversations.models import ToolCall
from conversations.record import gist
from conversations.record.results import SUMMARY_CHARS

MAX_CHARS = 160
# Enough of a call's arguments to find their first few values.
HEAD_CHARS = 1500
PLURAL_ENDING = re.compile(r"(?:(?<=ss)|(?<=tch)|(?<=sh)|(?<=x)|(?<=tus))es$|s$")


def of_arguments(arguments: str) -> str:
    """The values alone, also while they are still streaming: 深圳, 5."""
    head = arguments[:HEAD_CHARS]
    value = {} if head.strip() in ("{", "{}") else gist.parsed(head, is_whole=False)
    return _shortened(head if value is None else _argument("", value))


def of_outcome(call: ToolCall) -> str:
    """The tool's own summary, or else its error or its result."""
    if left_out := (call.extras or {}).get("left_out"):
        return _("Not kept: %(names)s") % {"names": ", ".join(file["name"] for file in left_out[:5])}
    if call.status in ("running", "streaming"):
        return call.progress
    if call.status not in ("succeeded", "failed"):
        return call.get_status_display()
    is_tools_own = not " ".join(call.preview[:1000].split()).startswith(call.summary[:40])
    if is_tools_own:
        return call.summary
    if chart := (call.extras or {}).get("chart"):
        return _shortened(
            _("a chart of %(names)s") % {"names": ", ".join(name for name, _values in chart["series"])}
        )
    facts = (call.extras or {}).get("gist") or gist.of_output(
        call.preview,
        call.arguments[:HEAD_CHARS],
        is_whole=call.output_chars <= len(call.preview),
        is_error=call.status == "failed",
    )
    if facts:
        return _in_words(facts)
    if (
        call.status == "succeeded"
        and gist.BEGINS_AS_DATA.match(call.summary)
        and len(call.summary) > MAX_CHARS
    ):
        return _("%(count)s characters") % {"count": f"{call.output_chars:,}"}
    return call.summary + ("…" if len(call.summary) == SUMMARY_CHARS < call.output_chars else "")


def _argument(name: str, value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        value = gist.parsed(value, is_whole=True) or value
    if isinstance(value, list) and (len(value) > 4 or any(isinstance(item, dict | list) for item in value)):
        return _counted({"name": name, "count": len(value), "has_records": False})
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else [(name, item) for item in value]
        return ", ".join(filter(None, (_argument(key, item, depth + 1) for key, item in parts if depth < 4)))
    if isinstance(value, bool):
        return _named(name, value)
    return "" if value is None else str(value)


def _in_words(facts: list[Json]) -> str:
    words = [_counted(fact) if "count" in fact else _named(fact["name"], fact["value"]) for fact in facts]
    return _shortened(", ".join(words))


def _named(name: str, value: object) -> str:
    name = name.replace("_", " ")
    if isinstance(value, bool):
        answer = _("yes") if value else _("no")
        return f"{name}: {answer}" if name else answer
    return f"{name} {value}".lstrip()


def _counted(fact: Json) -> str:
    count = fact["count"]
    number = {"count": f"{count:,}+" if fact.get("is_partial") else f"{count:,}"}
    name = fact["name"].replace("_", " ")
    if name.isascii() and name.endswith("s") and not name.endswith(("ss", "us")):
        singular = PLURAL_ENDING.sub("", re.sub("ies$", "y", name))
        return f"{number['count']} {singular if number['count'] == '1' else name}"
    if fact["has_records"]:
        counted = ngettext("%(count)s row", "%(count)s rows", count) % number
    else:
        counted = ngettext("%(count)s item", "%(count)s items", count) % number
    return f"{name}: {counted}" if name and name not in ("data", "result") else counted


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MAX_CHARS else line[: MAX_CHARS - 1] + "…"
