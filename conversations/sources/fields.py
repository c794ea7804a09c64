"""The fields of structured arguments and results, and what their names say."""

import math
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

Path = tuple[str | int, ...]

NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\dA-Za-z_]+")
HAS_DIGIT = re.compile(r"\d")


class Meaning(Enum):
    UNKNOWN = auto()
    ID = auto()
    MONEY = auto()
    COUNT = auto()
    # The model is free to choose these, or knows them by itself.
    SETTING = auto()


# The first that fits wins: `max_price` is a setting, `payment_id` an id and `payment_count` a count.
NAMES = {
    Meaning.SETTING: (
        r"limit|offset|page|size|max\w*|min|minimum|top|timeout|ttl|port|seed|width|height|radius|year|zoom"
        r"|lat|latitude|lon|lng|longitude|ms|seconds|minutes|precision|threshold|length|tokens|line|lines"
    ),
    Meaning.ID: r"id|ids|uuid|sku|zip|postcode|phone|iban|\w*(编号|单号|号码|账号)",
    Meaning.COUNT: r"count|quantity|qty|seats|stock|age|\w*(数量|库存|人数)",
    Meaning.MONEY: (
        r"amounts?|prices?|costs?|fees?|fare|balance|refund|paid|salary|budget|revenue|usd|cny|eur|yuan"
        r"|\w*(金额|价格|单价|总价|售价|费用|余额|运费|销售额)"
    ),
}
MEANINGS = {meaning: re.compile(names) for meaning, names in NAMES.items()}


class Field(NamedTuple):
    path: Path
    content: str | int | float
    # The row or entry that it belongs to, and that record's own path.
    record: Any
    record_path: Path
    # An id or a date that is used as a field's name.
    is_name: bool = False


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
    fitting = (meaning for meaning, names in MEANINGS.items() if any(map(names.fullmatch, words)))
    return next(fitting, Meaning.UNKNOWN)


def written(path: Path) -> str:
    """As `items[0].price`."""
    return "".join(f"[{name}]" if isinstance(name, int) else f".{name}" for name in path).removeprefix(".")
