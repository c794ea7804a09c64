"""Conditions on a call's arguments, such as `amount > 500` or `city = 上海`.

Arguments are stored as the model wrote them, which may be broken JSON or a Python repr. So they are read by
one pattern on both databases, and a name is found at any depth.
"""

import json
import operator
import re
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _

CONDITION = re.compile(r"([^\W\d][\w.-]*) *(>=|<=|!=|==|[=<>≥≤≠＝＞＜]) *([^=<>\s].*)")
SEPARATOR = re.compile(r"(?: +and +| *[;；] *)(?=[\w.-]+ *[!=<>≥≤≠＝＞＜])", re.IGNORECASE)
SPELLINGS = {"==": "=", "＝": "=", "＞": ">", "＜": "<", "≥": ">=", "≤": "<=", "≠": "!="}
OPERATORS = {"=": operator.eq, ">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
NUMBER = r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?"
GROUPED_NUMBER = r"-?[1-9][0-9]{0,2}(?:,[0-9]{3}){1,9}(?:\.[0-9]{1,30})?"
# It begins as a number does, but is no number, date or time: 500元.
NEARLY_A_NUMBER = re.compile(r"(?![-0-9:/.+TZ ]+$)[-+.$¥€£]*\d")
MAX_CONDITIONS = 5


def parse(text: str) -> list[Q] | None:
    """None unless the whole text is such conditions. One that would be misread is refused."""
    found = [CONDITION.fullmatch(part.strip()) for part in SEPARATOR.split(text)]
    conditions = [match for match in found if match]
    if len(conditions) < len(found):
        return None
    if len(conditions) > MAX_CONDITIONS:
        raise _unclear()
    return [_condition(match[1], SPELLINGS.get(match[2], match[2]), match[3]) for match in conditions]


def spellings_of(text: str) -> set[str]:
    """JSON may spell 北京 as \\u5317\\u4eac, and then its letters have no case to ignore."""
    in_any_case = (text, text.lower(), text.upper(), text.title())
    escaped = {json.dumps(each)[1:-1] for each in in_any_case} if not text.isascii() else set()
    return {text, json.dumps(text, ensure_ascii=False)[1:-1], *escaped}


def _unclear() -> ValidationError:
    return ValidationError(
        _(
            "Write a condition as amount > 500: one name, with no path, and one value, with no unit."
            " Join up to five with “and”. To search for the words themselves, put them in quotation marks."
        )
    )


def _condition(name: str, symbol: str, value: str) -> Q:
    if "." in name or re.search(r"(?i) or .*[=<>]", value):
        raise _unclear()
    key = rf"""["']{_any_spelling(name)}["']\s*:\s*"""
    # On SQLite, the pattern runs in Python, and this spares it most rows.
    names_it = Q(*(("arguments__holds", each) for each in spellings_of(name)), _connector=Q.OR)
    if symbol == "!=":
        return names_it & Q(arguments__regex=key) & ~_condition(name, "=", value)
    number = re.sub(r"^(-?)\.", r"\g<1>0.", value)
    if re.fullmatch(f"{NUMBER}|{GROUPED_NUMBER}", number):
        pattern = key + _whole(quoted=f"(?:{NUMBER}|{GROUPED_NUMBER})", bare=NUMBER)
        return names_it & _compared(pattern, symbol, number, is_number=True)
    text = value.strip("\"'“”")
    if symbol == "=":
        return names_it & Q(arguments__iregex=key + _whole(_any_spelling(text), _any_spelling(text)))
    if NEARLY_A_NUMBER.match(value):
        raise _unclear()
    return names_it & _compared(f"""{key}["']([^"']+)["']""", symbol, text, is_number=False)


def _whole(quoted: str, bare: str) -> str:
    """A value from its start to its end, as the only group."""
    in_quotes = f"""(?<="){quoted}(?=")|(?<='){quoted}(?=')"""
    return rf"""["']?({in_quotes}|(?<!["']){bare}(?=\s*[,}}\]]))"""


def _any_spelling(text: str) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(spellings_of(text))))})"


def _compared(pattern: str, symbol: str, value: str, is_number: bool) -> Q:
    if connection.vendor == "sqlite":
        sql = "any_match_is(arguments, %s, %s, %s, %s)"
        return Q(RawSQL(sql, [pattern, symbol, value, is_number], BooleanField()))
    found = "replace(found[1], ',', '')::numeric" if is_number else 'found[1] COLLATE "C"'
    sql = f"EXISTS (SELECT 1 FROM regexp_matches(arguments, %s, 'g') AS found WHERE {found} {symbol} %s)"
    return Q(RawSQL(sql, [pattern, _exact(value) if is_number else value], BooleanField()))


def _exact(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))


def _any_match_is(text: str, pattern: str, symbol: str, value: str, is_number: bool) -> bool:
    read = _exact if is_number else str
    return any(OPERATORS[symbol](read(found), read(value)) for found in re.findall(pattern, text))


def teach_sqlite(connection: Any, **kwargs: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("any_match_is", 5, _any_match_is, deterministic=True)
