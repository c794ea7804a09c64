"""Marks as they are stored: plain data, with no database id, so a frozen copy can carry them."""

from collections.abc import Iterable, Iterator
from typing import NotRequired, TypedDict

from conversations.sources.mentions import Mention
from conversations.sources.prose import Span
from conversations.sources.source import Candidate

MAX_PLACES = 3


class Found(TypedDict):
    kind: str
    depth: int
    # Of a call: its place among its turn's calls, and its tool.
    number: NotRequired[int]
    tool: NotRequired[str]
    is_rounded: NotRequired[bool]
    # The rest repeats what the source holds. It is never kept for a prompt, which may be private.
    text: NotRequired[str]
    skip: NotRequired[int]
    path: NotRequired[list[str | int]]
    line: NotRequired[int]
    is_name: NotRequired[bool]
    excerpt: NotRequired[list[tuple[str, str]]]


class Mark(TypedDict):
    text: str
    # How often `text` occurs between the mark before it and this one. That outlasts changes to the markup.
    skip: int
    # The field that it is in, or None in prose.
    path: list[str | int] | None
    # The likeliest first. Empty if it is in no source.
    found: list[Found]


def of(traced: Iterable[tuple[Mention, list[Candidate]]]) -> list[Mark]:
    marks: list[Mark] = []
    previous = None
    for mention, candidates in traced:
        since = previous.value.end if previous and previous.path == mention.path else 0
        skip = mention.within.count(mention.text, since, mention.value.start)
        path = None if mention.path is None else list(mention.path)
        marks.append({"text": mention.text, "skip": skip, "path": path, "found": _distinct(candidates)})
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


def without_a_source(marks: Iterable[Mark]) -> list[str]:
    return list(dict.fromkeys(mark["text"] for mark in marks if not mark["found"]))


def without_outputs(marks: list[Mark]) -> list[Mark]:
    """They still name the call, but nothing that it returned."""
    return [{**mark, "found": list(map(_without_output, mark["found"]))} for mark in marks]


def _without_output(found: Found) -> Found:
    if found["kind"] != "call":
        return found
    return {"kind": "call", "depth": found["depth"], "number": found["number"], "tool": found["tool"]}


def _distinct(candidates: list[Candidate]) -> list[Found]:
    """One place for each record, and one for all prompts."""
    records: dict[object, Candidate] = {}
    for each in candidates:
        records.setdefault(each.source.kind == "prompt" or (each.source, each.place.record), each)
    return [_found(each) for each in list(records.values())[:MAX_PLACES]]


def _found(candidate: Candidate) -> Found:
    source, place = candidate.source, candidate.place
    found: Found = {"kind": source.kind, "depth": source.depth}
    if candidate.is_rounded:
        found["is_rounded"] = True
    if source.kind == "prompt":
        return found
    found["text"] = place.text
    found["skip"] = place.skip
    if source.kind == "call":
        found["number"] = source.number
        found["tool"] = source.tool
        found["path"] = list(place.path)
        if place.line:
            found["line"] = place.line
        if place.is_name:
            found["is_name"] = True
        if place.excerpt:
            found["excerpt"] = place.excerpt
    return found
