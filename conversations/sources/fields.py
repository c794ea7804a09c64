"""The fields of structured arguments and results, and what their names say."""

import math
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from conversations.sources.number_patterns import EXPONENTS

Path = tuple[str | int, ...]
# Each mark repeats its path, so a longer one is not kept.
MAX_PATH_CHARS = 300

NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\dA-Za-z_]+")
HAS_DIGIT = re.compile(r"\d")


class Meaning(Enum):
    UNKNOWN = auto()
    ID = auto()
    MONEY = auto()
    COUNT = auto()
    # The model is free to choose these, or knows them by itself.
    SETTING = auto()


# These two go by a name's last word: `payment_id` is an id, and `stock_price` no count.
BY_THE_LAST_WORD = {
    Meaning.ID: re.compile(r"id|ids|uuid|sku|zip|postcode|iban|\w*(编号|单号|号码|账号)"),
    Meaning.COUNT: re.compile(r"count|quantity|qty|seats|stock|age|days|\w*(数量|库存|人数)"),
}
BY_ANY_WORD = {
    Meaning.MONEY: re.compile(
        r"amounts?|prices?|costs?|fees?|fare|balance|refund|paid|payment|credit|salary|budget|revenue"
        r"|usd|cny|eur|yuan|cents|\w*(金额|价格|单价|总价|售价|费用|余额|运费|销售额|实付)"
    ),
    Meaning.SETTING: re.compile(
        r"limit|offset|page|size|max\w*|min|minimum|top|timeout|ttl|port|seed|width|height|radius|year|zoom"
        r"|lat|latitude|lon|lng|longitude|ms|seconds|minutes|precision|threshold|length|tokens|line|lines"
    ),
}
# Powers of ten that a field's name, or a note such as 单位：万元, puts on its numbers.
SCALE_IN_NAME = re.compile(r"(?i:(?<![a-z])(?:cents|fen)$)|Cents$|(?P<large>[万亿])元?[)）]?$")
SCALE_IN_NOTE = re.compile(r"(?:单位|unit)\W{1,5}(?:人民币)?(?P<large>[万亿])")
CENTS = -2


class Field(NamedTuple):
    path: Path
    content: str | int | float
    # The row or entry that it belongs to, and that record's own path.
    record: Any
    record_path: Path
    # An id or a date that is used as a field's name.
    is_name: bool = False

    @property
    def exponent(self) -> int:
        return exponent_in_name(str(self.path[-1])[-20:]) if self.path else 0


def fields_of(value: Any, is_worth_reading: Callable[[Any], bool] = lambda entry: True) -> Iterator[Field]:
    """In order. An entry that `is_worth_reading` turns down is passed over whole."""

    def walk(container: Any, path: Path, record: Any, record_path: Path) -> Iterator[Field]:
        for name, item in container.items() if isinstance(container, dict) else enumerate(container):
            here = (*path, name)
            is_named_by_a_value = isinstance(name, str) and HAS_DIGIT.search(name)
            is_entry = is_named_by_a_value or isinstance(name, int)
            if is_entry and not is_worth_reading((name, item) if is_named_by_a_value else item):
                continue
            is_nested = isinstance(item, dict | list)
            owner = (item, here) if is_entry and is_nested else (record, record_path)
            if is_named_by_a_value:
                yield Field(here, name, *owner, is_name=True)
            if is_nested:
                yield from walk(item, here, *owner)
            elif type(item) in (str, int) or (type(item) is float and math.isfinite(item)):
                yield Field(here, item, *owner)

    return walk(value, (), value, ())


def meaning_of(path: Path) -> Meaning:
    """By the field's name, or else its parent's, as in `prices.economy`."""
    names = [name for name in path if isinstance(name, str)]
    if not names:
        return Meaning.UNKNOWN
    meaning = _meaning_of_name(names[-1][:100])
    if meaning is Meaning.UNKNOWN and len(names) > 1 and path[-2] == names[-2]:
        inherited = _meaning_of_name(names[-2][:100])
        return inherited if inherited in (Meaning.MONEY, Meaning.COUNT) else meaning
    return meaning


def words_in_name(name: str) -> list[str]:
    return [part.lower() for part in NAME_PARTS.findall(name)]


@lru_cache(1024)
def _meaning_of_name(name: str) -> Meaning:
    words = words_in_name(name)
    for patterns, tried in ((BY_THE_LAST_WORD, words[-1:]), (BY_ANY_WORD, words)):
        for meaning, pattern in patterns.items():
            if any(map(pattern.fullmatch, tried)):
                return meaning
    return Meaning.UNKNOWN


@lru_cache(1024)
def exponent_in_name(name: str) -> int:
    return EXPONENTS.get(scale["large"], CENTS) if (scale := SCALE_IN_NAME.search(name)) else 0


def exponent_in_note(text: str) -> int:
    return EXPONENTS[scale["large"]] if (scale := SCALE_IN_NOTE.search(text)) else 0


def written(path: Path) -> str:
    """As `items[0].price`."""
    return "".join(f"[{name}]" if isinstance(name, int) else f".{name}" for name in path).removeprefix(".")
