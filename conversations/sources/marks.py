"""Marks as they are stored: plain data, with no database id, so a frozen copy can carry them."""

from collections.abc import Iterable, Iterator
from typing import NotRequired, TypedDict

from conversations.sources.prose import Span
from conversations.sources.ranking import Traced
from conversations.sources.source import Candidate

MAX_PLACES = 3
# Once an answer's or a call's places take this much, each further mark keeps one, with no excerpt.
ROOMY_CHARS = 100_000


class Found(TypedDict):
    kind: str
    depth: int
    # Its call's or its round's place in that turn.
    number: int
    is_rounded: NotRequired[bool]
    tool: NotRequired[str]
    # Of a prompt, which may be private, only the position is kept.
    span: NotRequired[Span]
    # The rest repeats what the source holds.
    text: NotRequired[str]
    skip: NotRequired[int]
    file: NotRequired[str]
    path: NotRequired[list[str | int]]
    line: NotRequired[int]
    is_name: NotRequired[bool]
    excerpt: NotRequired[list[tuple[str, str]]]
    # The length of the result that the excerpt is from.
    size: NotRequired[int]


class Mark(TypedDict):
    text: str
    # How often `text` occurs between the mark before it and this one. That outlasts changes to the markup.
    skip: int
    # The field that it is in, or None in prose.
    path: list[str | int] | None
    # The likeliest first. Empty if it is in no source.
    found: list[Found]
    # It is in no source, though a result gave it back.
    is_echoed: NotRequired[bool]


def of(traced: Iterable[tuple[Traced, list[Candidate]]]) -> list[Mark]:
    marks: list[Mark] = []
    previous = None
    room = ROOMY_CHARS
    for each, places in traced:
        mention = each.mention
        since = previous.value.end if previous and previous.path == mention.path else 0
        found = _distinct(places)
        room -= len(str(found))
        mark: Mark = {
            "text": mention.text,
            "skip": mention.within.count(mention.text, since, mention.value.start),
            "path": None if mention.path is None else list(mention.path),
            "found": found if room > 0 else list(map(_without_excerpt, found[:1])),
        }
        if each.candidates and not places:
            mark["is_echoed"] = True
        marks.append(mark)
        previous = mention
    return marks


def located(marks: Iterable[Mark], text: str) -> Iterator[tuple[Span, Mark]]:
    """The marks of one answer or field, in as much of its text as is shown."""
    end = 0
    for mark in marks:
        for _ in range(mark["skip"] + 1):
            start = text.find(mark["text"], end)
            if start < 0:
                return
            end = start + len(mark["text"])
        yield (start, end), mark


def without_a_source(marks: list[Mark] | None) -> list[str]:
    return list(dict.fromkeys(mark["text"] for mark in marks or [] if not mark["found"]))


def for_a_copy(marks: list[Mark], output_chars: int) -> list[Mark]:
    """For one that has this much of each output. With none, marks name the call and nothing it returned."""

    def place(found: Found) -> Found:
        if found["kind"] == "message":
            return found
        if found["kind"] == "prompt" or not output_chars:
            named: Found = {"kind": found["kind"], "depth": found["depth"], "number": found["number"]}
            return {**named, "tool": found["tool"]} if "tool" in found else named
        return _without_excerpt(found) if found.get("size", 0) > output_chars else found

    copies: list[Mark] = [{**mark, "found": list(map(place, mark["found"]))} for mark in marks]
    if not output_chars:
        for copy in copies:
            copy.pop("is_echoed", None)
    return copies


def _without_excerpt(found: Found) -> Found:
    copy = found.copy()
    copy.pop("excerpt", None)
    return copy


def _distinct(candidates: list[Candidate]) -> list[Found]:
    """One place for each record, and one for all prompts."""
    records: dict[object, Candidate] = {}
    for each in candidates:
        records.setdefault(each.source.kind == "prompt" or (each.source, each.place.record), each)
    return [_found(each) for each in list(records.values())[:MAX_PLACES]]


def _found(candidate: Candidate) -> Found:
    source = candidate.source
    place = candidate.place
    found: Found = {"kind": source.kind, "depth": source.depth, "number": source.number}
    if candidate.is_rounded:
        found["is_rounded"] = True
    if source.kind == "prompt":
        return {**found, "span": (place.value.start, place.value.end)}
    found["text"] = place.text
    found["skip"] = place.skip
    if not source.is_result:
        return found
    found["tool"] = source.tool
    found["path"] = list(place.path)
    if source.file_name:
        found["file"] = source.file_name
    if place.line:
        found["line"] = place.line
    if place.is_name:
        found["is_name"] = True
    if place.excerpt:
        found["excerpt"] = place.excerpt
        found["size"] = source.size
    return found
