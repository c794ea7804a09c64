"""Every value that a source holds, with the field that it stands in."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from conversations.sources.fields import Field, exponent_in_note, fields_of
from conversations.sources.numbers import scaled
from conversations.sources.scanner import values_in
from conversations.sources.sieve import Sieve
from conversations.sources.value import Kind, Marking, Value

PIECE_CHARS = 2000
NOTE_CHARS = 1000
# A line, or as much of a long one as ends between two words.
PIECE = re.compile(rf"[^\n]{{1,{PIECE_CHARS}}}[\w.,:-]{{0,200}}\n?|\n")
# 100,200 or 12,50 in a line of CSV is two numbers.
IN_A_LIST = re.compile(r"(?<![^,\n\[(])(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,15},\d\d)(?![^,\r\n\])])")


class Reading(NamedTuple):
    # Its positions are in the field's content.
    value: Value
    field: Field
    # In a text of several lines, from 1.
    line: int = 0

    @property
    def record(self) -> tuple[str | int, ...]:
        return (*self.field.path, self.line) if self.line else self.field.record_path


def readings_of(data: Any, text: str, sieve: Sieve) -> Iterator[Reading]:
    """Of the data, or of the text if that is no data."""
    noted = exponent_in_note(text[:NOTE_CHARS] + text[-NOTE_CHARS:])
    for field in [Field((), text, {}, ())] if data is None else fields_of(data, sieve.passes):
        exponent = field.exponent or noted
        for reading in _in_field(field, sieve):
            yield reading
            if exponent and isinstance(number := reading.value.offers[0], int | float):
                yield reading._replace(value=replace(reading.value, offers=(scaled(number, exponent),)))


def _in_field(field: Field, sieve: Sieve) -> Iterator[Reading]:
    content = field.content
    if isinstance(content, str) and (len(content) > PIECE_CHARS or "\n" in content):
        return _by_line(field, content, sieve)
    sieve.has_read(content)
    values = _values_in(content) if isinstance(content, str) else [_number(content)]
    return (Reading(value, field) for value in values)


def _by_line(field: Field, content: str, sieve: Sieve) -> Iterator[Reading]:
    line = 1
    for match in PIECE.finditer(content):
        piece = match[0]
        if sieve.passes(piece):
            sieve.has_read(piece)
            for value in _values_in(piece):
                value.start += match.start()
                value.end += match.start()
                yield Reading(value, field, line)
        line += piece.endswith("\n")


def _number(number: int | float) -> Value:
    keys = (abs(number),)
    return Value(0, len(str(number)), Kind.NUMBER, Marking.NEVER, keys, keys, is_negative=number < 0)


def _values_in(text: str) -> Iterator[Value]:
    yield from values_in(text)
    for listed in IN_A_LIST.finditer(text) if "," in text else ():
        for value in values_in(listed[0].replace(",", " ")):
            yield replace(value, start=listed.start() + value.start, end=listed.start() + value.end)
