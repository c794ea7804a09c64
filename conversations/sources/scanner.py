"""Reads a text once, and yields its values in order."""

import re
from collections.abc import Iterator

from conversations.sources import chinese_numerals, ids, moments, numbers, spelling
from conversations.sources.number_patterns import CURRENCY_CODE
from conversations.sources.value import Value

# An address, a word with a digit, a word in capitals, or a Chinese numeral.
START = re.compile(
    rf"(?<![A-Za-z0-9])(?:\d|[A-Za-z][A-Za-z_-]{{0,60}}+\d|[A-Z]{{5,12}}+(?![A-Za-z0-9_]))"
    rf"|(?<![\w.+-]){ids.EMAIL}|{chinese_numerals.START}",
    re.ASCII,
)
CURRENCY_FIRST = re.compile(rf"(?:{CURRENCY_CODE})\d+")


def values_in(text: str) -> Iterator[Value]:
    text = spelling.plain(text)
    position = 0
    while found := START.search(text, position):
        start = found.start()
        word = ids.extent(text, start)
        value = _read(text, word, start, since=position)
        if value is None:
            position = start + len(word)
            continue
        position = value.end
        yield value


def _read(text: str, word: str, start: int, since: int) -> Value | None:
    if word[0].isascii() and word[0].isalpha():
        amount = numbers.read(text, start, since) if CURRENCY_FIRST.fullmatch(word) else None
        return amount or ids.read(word, start)
    value = ids.read_tail(text, word, start, since) or moments.read(text, start, since)
    if not value and (len(word) < 3 or ids.NUMBER_LIKE.fullmatch(word)):
        value = numbers.read(text, start, since)
    return value or ids.read(word, start)
