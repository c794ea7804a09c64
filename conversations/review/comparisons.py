"""Conditions on a call's arguments, such as `amount > 500` or `city = 上海`.

Arguments are stored as the model wrote them, which may be broken JSON or a Python repr. So they are read by
one pattern on both databases, and a name is found at any depth.
"""

import json
import operator
import re
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

CONDITION = re.compile(r"([^\W\d][\w.-]*) *(>=|<=|!=|==|[=<>≥≤≠＝＞＜]) *([^=<>\s].*)")
SEPARATOR = re.compile(r" +and +| *[;；] *", re.IGNORECASE)
SPELLINGS = {"==": "=", "＝": "=", "＞": ">", "＜": "<", "≥": ">=", "≤": "<=", "≠": "!="}
OPERATORS = {"=": operator.eq, ">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
NUMBER = r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?"
END = r"""["']?\s*[,}\]]"""
MAX_CONDITIONS = 5


def parse(text: str) -> list[Q] | None:
    """None unless the whole text is such conditions."""
    found = [CONDITION.fullmatch(part.strip()) for part in SEPARATOR.split(text)]
    conditions = [match for match in found if match]
    if len(conditions) < len(found) or len(found) > MAX_CONDITIONS:
        return None
    return [_condition(match[1], SPELLINGS.get(match[2], match[2]), match[3]) for match in conditions]


def spellings_of(text: str) -> set[str]:
    """JSON may spell 北京 as \\u5317\\u4eac, and then its letters have no case to ignore."""
    in_any_case = (text, text.lower(), text.upper(), text.title())
    escaped = {json.dumps(each)[1:-1] for each in in_any_case} if not text.isascii() else set()
    return {text, json.dumps(text, ensure_ascii=False)[1:-1], *escaped}


def _condition(name: str, symbol: str, value: str) -> Q:
    name = name.rpartition(".")[2]
    key = rf"""["']{_any_spelling(name)}["']\s*:\s*["']?"""
    # On SQLite, the pattern runs in Python, and this spares it most rows.
    names_it = Q(*(("arguments__holds", each) for each in spellings_of(name)), _connector=Q.OR)
    if symbol == "!=":
        return names_it & Q(arguments__regex=key) & ~_condition(name, "=", value)
    number = re.sub(r"(?<=\d),(?=\d{3})", "", value)
    if re.fullmatch(NUMBER, number):
        return names_it & _compared(f"{key}({NUMBER}){END}", symbol, float(number))
    text = value.strip("\"'“”")
    if symbol == "=":
        return names_it & Q(arguments__iregex=f"{key}{_any_spelling(text)}{END}")
    return names_it & _compared(f"""{key}(?<=["'])([^"']+){END}""", symbol, text)


def _any_spelling(text: str) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(spellings_of(text))))})"


def _compared(pattern: str, symbol: str, value: float | str) -> Q:
    if connection.vendor == "sqlite":
        return Q(RawSQL("any_match_is(arguments, %s, %s, %s)", [pattern, symbol, value], BooleanField()))
    found = 'found[1] COLLATE "C"' if isinstance(value, str) else "found[1]::float"
    sql = f"EXISTS (SELECT 1 FROM regexp_matches(arguments, %s, 'g') AS found WHERE {found} {symbol} %s)"
    return Q(RawSQL(sql, [pattern, value], BooleanField()))


def _any_match_is(text: str, pattern: str, symbol: str, value: float | str) -> bool:
    return any(OPERATORS[symbol](type(value)(found), value) for found in re.findall(pattern, text))


def teach_sqlite(connection: Any, **kwargs: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("any_match_is", 4, _any_match_is, deterministic=True)
