"""The few facts that stand for a whole result, in no language. presenters/briefs.py words them."""

import re
from typing import Any

from conversations.llm.literals import structure
from conversations.llm.request import Json

MAX_FACTS = 3
MAX_LISTS = 2
MAX_TEXT_CHARS = 60
# A larger output is not parsed for this. Its start is, when it is shown.
MAX_PARSED_CHARS = 2_000_000
TELLS_THE_OUTCOME = re.compile(r"(?i)(.*_)?(status|state|result|outcome|message|error|detail|summary)")
NAMES_THE_THING = re.compile(r"(?i)(full_?|display_?)?name|title|subject")
IS_AN_ID = re.compile(r"(?i:(.*_)?id)|.*[a-z]Id")
MAX_ID_CHARS = 16


def of_output(output: str, arguments: str) -> list[Json] | None:
    value = structure(output) if len(output) <= MAX_PARSED_CHARS else None
    return None if value is None else of(value, arguments)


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
    facts = [fact for name, item in list(value.items())[:100] if (fact := _fact(name, item))]
    surplus_lists = [fact for fact in facts if "count" in fact][MAX_LISTS:]
    facts = [fact for fact in facts if fact not in surplus_lists]
    facts.sort(key=_rank)
    news = [fact for fact in facts if not _is_echo(fact, arguments)]
    return (news or facts)[:MAX_FACTS] or [{"name": "", "count": len(value), "has_records": False}]


def _fact(name: str, value: Any) -> Json | None:
    name = name[:MAX_TEXT_CHARS]
    if isinstance(value, list):
        return _count(name, value)
    is_telling = TELLS_THE_OUTCOME.fullmatch(name) or NAMES_THE_THING.fullmatch(name)
    if isinstance(value, dict) and is_telling:
        value = " ".join(part for part in list(value.values())[:3] if isinstance(part, str))
    if is_telling and isinstance(value, str) and not value.lstrip().startswith(("{", "[")):
        return {"name": "", "value": value[:200]} if value else None
    return {"name": name, "value": value} if _is_short(value) else None


def _count(name: str, items: list[Any]) -> Json:
    has_records = all(isinstance(item, dict) for item in items[:20])
    return {"name": name, "count": len(items), "has_records": has_records}


def _is_short(value: object) -> bool:
    if isinstance(value, str):
        return 0 < len(value) <= MAX_TEXT_CHARS and not value.startswith(("{", "["))
    return isinstance(value, int | float)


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
