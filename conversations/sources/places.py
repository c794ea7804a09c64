"""The places in one source that hold the values which are looked for."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import Any

from conversations.llm.literals import structure, with_rows_as_records
from conversations.sources import fields
from conversations.sources.fields import Meaning, Path
from conversations.sources.readings import Reading, readings_of
from conversations.sources.sieve import Sieve
from conversations.sources.value import Key, Value
from conversations.sources.wanted import Wanted
from conversations.sources.words import words_of

# A value that a source holds more often is kept only in the records that the model seems to speak of.
MAX_PLACES = 20
MAX_IN_A_RECORD = 5
MAX_COMPARED = 2000
MAX_LABELS = 20
LABEL_CHARS = 80
# A page shows a shorter result whole. A place in a longer one brings its surroundings with it.
EXCERPT_FROM_CHARS = 5000
EXCERPT_FIELDS = 7
EXCERPT_CHARS = 120


@dataclass(eq=False, slots=True)
class Place:
    value: Value
    text: str
    # How often `text` occurs earlier in its field, or in the excerpt's copy of that.
    skip: int
    path: Path
    is_name: bool
    line: int
    record: Path
    meaning: Meaning
    # The field's name, and the texts beside it.
    name: str
    labels: str
    # Names and contents of the fields around it, and last of its own.
    excerpt: list[tuple[str, str]]


def places_in(
    text: str, wanted: Wanted, is_result: bool, close_chars: int, is_shown: bool
) -> dict[Key, list[Place]]:
    """`is_shown` says whether a page has the text, if it is short."""
    data = structure(text) if is_result else None
    if isinstance(data, dict):
        data = with_rows_as_records(data)
    found = defaultdict(list)
    for reading in readings_of(data, text, Sieve(wanted.spellings, close_chars)):
        for key in wanted.keys_held_by(reading.value):
            found[key].append(reading)
    telling = {reading.record for own in found.values() if len(own) <= MAX_PLACES for reading in own}
    with_excerpts = is_result and (len(text) > EXCERPT_FROM_CHARS or not is_shown)
    places: dict[int, Place] = {}
    for key, own in found.items():
        found[key] = _likeliest(own, telling, wanted)
        for reading in found[key]:
            if id(reading) not in places:
                places[id(reading)] = _place(reading, with_excerpts)
    return {key: [places[id(reading)] for reading in own] for key, own in found.items()}


def _likeliest(readings: list[Reading], telling: set[Path], wanted: Wanted) -> list[Reading]:
    """Some of each sort stay, or a value that needs a certain unit or year could seem to have no source."""
    if len(readings) <= MAX_PLACES:
        return readings
    ranked = sorted(readings[:MAX_COMPARED], key=lambda each: -len(wanted.words & words_of(_labels(each))))
    counts: Counter[object] = Counter()
    kept = []
    for each in [*ranked, *readings[MAX_COMPARED:]]:
        value = each.value
        sort = (value.unit, value.detail, value.is_negative, fields.meaning_of(each.field.path))
        counts.update([sort, each.record])
        if counts[sort] <= MAX_PLACES or (each.record in telling and counts[each.record] <= MAX_IN_A_RECORD):
            kept.append(each)
    return kept


def _place(reading: Reading, with_excerpt: bool) -> Place:
    value, field, line = reading
    content = str(field.content)
    text = content[value.start : value.end]
    start = max(0, value.start - EXCERPT_CHARS) if with_excerpt else 0
    excerpt = []
    if with_excerpt:
        end = value.end + EXCERPT_CHARS
        own = "…" * (start > 0) + content[start:end] + "…" * (end < len(content))
        name = fields.written(field.path[len(field.record_path) :])[:LABEL_CHARS]
        beside = [(each, item[:LABEL_CHARS]) for each, item in _plain_fields(field.record) if each != name]
        excerpt = [*beside[:EXCERPT_FIELDS], (name, own)]
    return Place(
        value=value,
        text=text,
        skip=content.count(text, start, value.start),
        path=field.path if len(fields.written(field.path)) <= fields.MAX_PATH_CHARS else (),
        is_name=field.is_name,
        line=line,
        record=reading.record,
        meaning=fields.meaning_of(field.path),
        name=" ".join(name[:LABEL_CHARS] for name in field.path if isinstance(name, str)),
        labels=_labels(reading),
        excerpt=excerpt,
    )


def _labels(reading: Reading) -> str:
    value, field, _ = reading
    content = str(field.content)
    before = content[max(0, value.start - LABEL_CHARS) : value.start].rpartition("\n")[2]
    after = content[value.end : value.end + LABEL_CHARS].partition("\n")[0]
    beside = (item for _, item in _plain_fields(field.record) if len(item) <= LABEL_CHARS)
    return " ".join([before, after, *beside])


def _plain_fields(record: Any) -> list[tuple[str, str]]:
    named = record.items() if isinstance(record, dict) else enumerate(record)
    return [
        (fields.written((name,))[:LABEL_CHARS], str(item))
        for name, item in islice(named, MAX_LABELS)
        if type(item) in (str, int, float)
    ]
