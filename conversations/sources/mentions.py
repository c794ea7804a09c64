"""The values that a model wrote in an answer or in arguments, each with the words around it."""

import json
import re
from bisect import bisect_right
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from conversations.llm.literals import structure
from conversations.markup import commonmark
from conversations.sources import fields, ids, numbers
from conversations.sources.fields import Field, Meaning, Path
from conversations.sources.prose import Prose
from conversations.sources.scanner import values_in
from conversations.sources.value import Kind, Marking, Unit, Value

# Of one answer, or one call's arguments.
MAX_MENTIONS = 2000
MAX_CHARS = 200_000
CONTEXT_CHARS = 200

HAS_A_VALUE = re.compile(r"\d|[A-Z]{5}|@|[元块月点]")
SENTENCE_END = re.compile(r"\n|[.!?;] |[。！？；]")
CLAUSE_END = re.compile(rf"{SENTENCE_END.pattern}|, |[，、|]| (?:and|but|while|or) ")
NUMBERING = re.compile(r"(?m)^[(（]?\d{1,3}(?:[.)）、](?!\d)|(?:\.\d{1,2})+\.? (?=[A-Z]))|\[\d+\]")
LINK = re.compile(r"https?://[^\s\"'<>]+")
# An argument that holds a program, whose numbers are no claims.
CODE_NAMES = {"code", "script", "source", "patch", "diff", "content", "contents", "html", "css"}


@dataclass
class Mention:
    value: Value
    text: str
    # The answer's prose, or the field's content.
    within: str
    # None in prose.
    path: Path | None
    # From the closest: its clause, its sentence, its line and the one above, and what came before.
    context: tuple[str, ...]
    # Equal for the mentions of one clause, and of one sentence.
    clause: Hashable
    sentence: Hashable


def may_be_in(text: str) -> bool:
    return HAS_A_VALUE.search(text) is not None


def in_answer(markdown: str, is_cut: bool = False) -> list[Mention]:
    """The last value of an answer that was cut off may be half of one."""
    if not may_be_in(markdown):
        return []
    text = Prose(commonmark.to_html(markdown)).text[:MAX_CHARS]
    whole = len(text.rstrip(",. \n")) - 1 if is_cut or len(text) == MAX_CHARS else len(text)
    values = [value for value in _markable(text, NUMBERING) if value.end <= whole]
    clauses = _breaks(CLAUSE_END, text)
    sentences = _breaks(SENTENCE_END, text)
    mentions = []
    for value in values:
        clause = _around(value, clauses)
        sentence = _around(value, sentences)
        before = text[max(0, sentence.start - CONTEXT_CHARS) : sentence.start]
        above, _, line = before.rpartition("\n")
        context = (text[clause], text[sentence], line + " " + above.strip().rpartition("\n")[2], before)
        written = text[value.start : value.end]
        mentions.append(Mention(value, written, text, None, context, clause.start, sentence.start))
    return mentions


def may_be_in_data(text: str) -> bool:
    return len(text) <= MAX_CHARS and may_be_in(text)


def in_data(text: str) -> list[Mention]:
    """A call's arguments, or a structured answer."""
    value = structure(text) if may_be_in_data(text) else None
    found = (mention for field in fields.fields_of(value or {}) for mention in _in_field(field))
    return list(islice(found, MAX_MENTIONS))


def _in_field(field: Field) -> Iterator[Mention]:
    if field.is_name or len(fields.written(field.path)) > fields.MAX_PATH_CHARS:
        return
    text = field.content if isinstance(field.content, str) else json.dumps(field.content)
    values = [value for value in _values_of(field, text) if value.marking]
    names = " ".join(name for name in field.path if isinstance(name, str))
    for value in values:
        near = text[max(0, value.start - CONTEXT_CHARS) : value.end + CONTEXT_CHARS]
        context = (names, near, _texts_of(field.record), "")
        written = text[value.start : value.end]
        yield Mention(value, written, text, field.path, context, field.path, field.record_path)


def _values_of(field: Field, text: str) -> list[Value]:
    meaning = fields.meaning_of(field.path)
    if "\n" in text and field.path[-1] in CODE_NAMES:
        return []
    if isinstance(field.content, str):
        values = list(islice(values_in(_without(LINK, text)), 2 * MAX_MENTIONS))
    else:
        values = [numbers.of_json(field.content)]
    if len(values) == 1 and values[0].end - values[0].start >= len(text.lstrip("#")):
        if field.exponent and isinstance(number := values[0].seeks[0], int | float):
            values[0].seeks += (numbers.scaled(number, field.exponent),)
        return [_as_a_whole_field(values[0], meaning, text)]
    for value in values:  # in a query or a note, only an id or an amount is a claim
        if value.kind is Kind.NUMBER and value.unit is not Unit.MONEY:
            value.marking = min(value.marking, Marking.IF_FOUND)
    return values


def _as_a_whole_field(value: Value, meaning: Meaning, text: str) -> Value:
    if meaning is Meaning.SETTING or value.unit is Unit.DURATION:
        value.marking = min(value.marking, Marking.IF_FOUND)
    elif meaning is Meaning.MONEY and value.kind is Kind.NUMBER and value.unit is Unit.NONE:
        value.unit = Unit.MONEY
        value.marking = Marking.ALWAYS if value.seeks[0] else Marking.NEVER
    elif meaning is Meaning.ID and value.kind is Kind.NUMBER:
        value.seeks_rounded = ()
        value.marking = Marking.ALWAYS if len(text) > 1 else Marking.NEVER
    elif meaning is Meaning.ID and value.kind is Kind.ID and not ids.COMMON_KNOWLEDGE.fullmatch(text):
        value.marking = Marking.ALWAYS
    return value


def _texts_of(record: Any) -> str:
    items = islice(record.values() if isinstance(record, dict) else record, 20)
    return " ".join(item[:CONTEXT_CHARS] for item in items if isinstance(item, str))


def _without(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[0]), text)


def _markable(text: str, left_out: re.Pattern[str]) -> Iterator[Value]:
    return islice((value for value in values_in(_without(left_out, text)) if value.marking), MAX_MENTIONS)


def _breaks(pattern: re.Pattern[str], text: str) -> list[int]:
    return [0, *(match.end() for match in pattern.finditer(text)), len(text)]


def _around(value: Value, breaks: list[int]) -> slice:
    start = breaks[bisect_right(breaks, value.start) - 1]
    end = breaks[bisect_right(breaks, value.end - 1)]
    return slice(max(start, value.start - CONTEXT_CHARS), min(end, value.end + CONTEXT_CHARS))
