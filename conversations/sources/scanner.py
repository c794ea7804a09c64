"""Reads a text once, and yields its values in order."""

import re
from collections.abc import Iterator

from conversations.sources import chinese_numerals, ids, moments, numbers
from conversations.sources.value import Value

# An address, a word with a digit, a word in capitals, or a Chinese numeral.
START = re.compile(
    rf"(?<![A-Za-z0-9])(?:\d|[A-Za-z][A-Za-z_-]{{0,60}}+\d|[A-Z]{{5,12}}+(?![A-Za-z0-9_]))"
    rf"|(?<![\w.+-]){ids.EMAIL}|[{chinese_numerals.FIRST_CHARACTERS}]",
    re.ASCII,
)
CURRENCY_FIRST = re.compile(rf"(?:{numbers.CURRENCY_CODE})\d+")
# Each is replaced by as many characters, so that positions stay true.
WIDE = re.compile("[０-９Ａ-Ｚａ-ｚ．：－％＄／＿～￥￡−‑\xa0\u202f\u3000]+|(?<=[０-９])，(?=[０-９]{3})")
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "￥￡−‑\xa0\u202f\u3000", "¥£--   "
)
ESCAPES_AND_TIME_MARKS = re.compile(r"\\[nrt]|\\u[0-9a-fA-F]{4}|T(?<=\d\dT)(?=\d\d:)")


def values_in(text: str) -> Iterator[Value]:
    text = _plain(text)
    position = 0
    while found := START.search(text, position):
        start = found.start()
        word = ids.extent(text, start)
        value = _read(text, word, start)
        if value:
            value.start = max(value.start, position)
        position = value.end if value else start + len(word)
        if value:
            yield value


def _plain(text: str) -> str:
    if not text.isascii():
        text = WIDE.sub(lambda wide: wide[0].translate(NARROW), text)
    return ESCAPES_AND_TIME_MARKS.sub(lambda mark: " " * len(mark[0]), text)


def _read(text: str, word: str, start: int) -> Value | None:
    if word[0].isascii() and word[0].isalpha():
        amount = numbers.read(text, start) if CURRENCY_FIRST.fullmatch(word) else None
        return amount or ids.read(word, start)
    value = ids.read_tail(text, word, start) or moments.read(text, start)
    if not value and (len(word) < 3 or ids.NUMBER_LIKE.fullmatch(word)):
        value = numbers.read(text, start)
    return value or ids.read(word, start)
