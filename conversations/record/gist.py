"""The few facts that stand for a whole result, in no language. presenters/briefs.py words them."""

import math
import re
from typing import Any

from pydantic_core import from_json

from conversations.llm.literals import structure, with_rows_as_records
from conversations.llm.request import Json

MAX_FACTS = 3
MAX_LISTS = 2
MAX_TEXT_CHARS = 60
MAX_MESSAGE_CHARS = 200
MAX_ID_CHARS = 16
# The event loop waits for this. Of a larger output, only the start is counted.
MAX_JSON_CHARS = 200_000
MAX_REPR_CHARS = 20_000
# Not `[404] Not found`.
BEGINS_AS_DATA = re.compile(r"""\s*(\{\s*["']|\[\s*([\[{("']|([-\d.]+|true|false|null)\s*,))""")
# As in `HTTP 402: {"error": …}`.
WORDS_BEFORE_DATA = re.compile(r"[^\[{]{0,100}[:\d]\s?(?=\{|\[\s*\{)")
BETWEEN_LINES = re.compile(r"\}\r?\n\{")
TELLS_THE_OUTCOME = re.compile(r"(?i)(.*_)?(status|state|result|outcome|message|error|detail|reason|summary)")
NAMES_THE_THING = re.compile(r"(?i)(full_?|display_?)?name|title|subject")
IS_AN_ID = re.compile(r"(?i:(.*_)?id)|.*[a-z]Id")
# From the likeliest to hold a sentence.
ERROR_FIELDS = ("message", "msg", "errmsg", "error_description", "detail", "reason", "error", "errors")


def of_output(
    output: str, arguments: str, is_whole: bool = True, is_error: bool = False
) -> list[Json] | None:
    """None if it is not data, or cannot be read."""
    is_whole = is_whole and len(output) <= MAX_JSON_CHARS
    lead = found[0] if (found := WORDS_BEFORE_DATA.match(output)) else ""
    value = parsed(output[len(lead) : MAX_JSON_CHARS], is_whole)
    if value is None:
        return None
    if is_error and (message := _sentence_in(value)):
        return [{"name": "", "value": lead + message[:MAX_MESSAGE_CHARS]}]
    facts = [fact | {"is_partial": not is_whole} for fact in of(value, arguments)]
    return [{"name": "", "value": lead.rstrip(": \n")}, *facts] if lead.strip() else facts


def parsed(text: str, is_whole: bool) -> dict[str, Any] | list[Any] | None:
    """JSON, one object a line, or a Python repr."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    if text.startswith("{") and BETWEEN_LINES.search(text):
        text = "[" + BETWEEN_LINES.sub("},{", text) + ("]" if is_whole else "")
    may_be_cut = not is_whole and BEGINS_AS_DATA.match(text)
    try:
        value: dict[str, Any] | list[Any] = from_json(
            text, allow_partial="trailing-strings" if may_be_cut else False
        )
    except ValueError:
        return structure(text) if len(text) <= MAX_REPR_CHARS else None
    return value


def of(value: Any, arguments: str = "") -> list[Json]:
    """Each is {"name", "value"} or {"name", "count", "has_records"}. An echo of an argument comes last."""
    while (
        isinstance(value, dict) and len(value) == 1 and isinstance(inner := next(iter(value.values())), dict)
    ):
        value = inner
    if isinstance(value, list):
        is_few_and_short = len(value) <= MAX_FACTS and all(map(_is_short, value))
        return (
            [{"name": "", "value": item} for item in value]
            if value and is_few_and_short
            else [_count("", value)]
        )
    facts = [
        fact for name, item in list(with_rows_as_records(value).items())[:100] if (fact := _fact(name, item))
    ]
    surplus_lists = [fact for fact in facts if "count" in fact][MAX_LISTS:]
    facts = [fact for fact in facts if fact not in surplus_lists]
    facts.sort(key=_rank)
    news = [fact for fact in facts if not _is_echo(fact, arguments)]
    return (news or facts)[:MAX_FACTS] or [{"name": "", "count": len(value), "has_records": False}]


def _sentence_in(value: object, depth: int = 0) -> str:
    if isinstance(value, str) or depth > 4:
        return value if isinstance(value, str) else ""
    parts = value[:3] if isinstance(value, list) else []
    if isinstance(value, dict):
        fields = {name.lower(): item for name, item in value.items()}
        parts = [fields[name] for name in ERROR_FIELDS if name in fields]
    return next(filter(None, (_sentence_in(part, depth + 1) for part in parts)), "")


def _fact(name: str, value: Any) -> Json | None:
    name = name[:MAX_TEXT_CHARS]
    if isinstance(value, list):
        return _count(name, value)
    is_telling = TELLS_THE_OUTCOME.fullmatch(name) or NAMES_THE_THING.fullmatch(name)
    if isinstance(value, dict) and is_telling:
        value = " ".join(part for part in list(value.values())[:3] if isinstance(part, str))
    if is_telling and isinstance(value, str) and not value.lstrip().startswith(("{", "[")):
        return {"name": "", "value": value[:MAX_MESSAGE_CHARS]} if value else None
    return {"name": name, "value": value} if _is_short(value) else None


def _count(name: str, items: list[Any]) -> Json:
    has_records = all(isinstance(item, dict) for item in items[:20])
    return {"name": name, "count": len(items), "has_records": has_records}


def _is_short(value: object) -> bool:
    if isinstance(value, str):
        return 0 < len(value) <= MAX_TEXT_CHARS and not value.startswith(("{", "["))
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def _is_echo(fact: Json, arguments: str) -> bool:
    return isinstance(fact.get("value"), str) and f'"{fact["value"]}"' in arguments


def _rank(fact: Json) -> int:
    if not fact["name"]:
        return 0
    if "count" in fact:
        return 2 if fact["count"] else 5
    if IS_AN_ID.fullmatch(fact["name"]) and len(str(fact["value"])) <= MAX_ID_CHARS:
        return 1
    return 3 if type(fact["value"]) in (int, float) and fact["value"] else 4
