"""Puts the likeliest of a value's places first: the record that the sentence is about, then the nearest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from conversations.sources.fields import Meaning, Path
from conversations.sources.mentions import Mention
from conversations.sources.source import Candidate, Source
from conversations.sources.value import Kind, Unit
from conversations.sources.words import words_of

NEIGHBOURS_BEFORE = 8
NEIGHBOURS_AFTER = 4
# What a word counts for in each part of a mention's context.
CONTEXT_WEIGHTS = (1.0, 0.5, 0.4, 0.1)
MAX_WORDS_THAT_COUNT = 3
EXCERPT_OF_ARGUMENTS = 500

Record = tuple[Source, Path]
_words_of = lru_cache(4096)(words_of)


@dataclass
class Traced:
    """A mention with the places that hold its value, echoes included."""

    mention: Mention
    candidates: list[Candidate]

    @property
    def places(self) -> list[Candidate]:
        return [each for each in self.candidates if not each.is_echo]

    @property
    def is_telling(self) -> bool:
        """Whether it shows which record is meant, as a flight's number does for the lines under it."""
        return self.mention.value.kind is Kind.ID or len(self._records) == 1

    def closeness_to(self, other: Candidate) -> float:
        """How much it speaks for another value's place that this value stands near it."""
        source = other.source
        path = other.place.record
        if (source, path) in self._records:
            return 1
        is_inside = any((source, path[:length]) in self._records for length in range(len(path)))
        if is_inside or (source, path) in self._enclosing:
            return 0.6
        if len(path) > 1 and isinstance(path[-2], int) and (source, path[:-1]) in self._enclosing:
            return 0.6  # two legs of one journey
        return 0.3 if (source, ()) in self._enclosing else 0

    @cached_property
    def _records(self) -> set[Record]:
        return {(each.source, each.place.record) for each in self.candidates}

    @cached_property
    def _enclosing(self) -> set[Record]:
        return {(source, path[:length]) for source, path in self._records for length in range(len(path))}


def ranked(passage: Sequence[Traced], index: int) -> list[Candidate]:
    mention = passage[index].mention
    candidates = passage[index].places
    if len(candidates) < 2:
        return candidates
    before = passage[max(0, index - NEIGHBOURS_BEFORE) : index][::-1]
    after = passage[index + 1 : index + 1 + NEIGHBOURS_AFTER]
    neighbours = [*_weighted(mention, before, elsewhere=0.6), *_weighted(mention, after, elsewhere=0.25)]
    context = [_words_of(text) for text in mention.context]

    def score(candidate: Candidate) -> tuple[float, int]:
        place = candidate.place
        by_values = sum(weight * other.closeness_to(candidate) for other, weight in neighbours)
        labels = f"{place.labels} {candidate.source.arguments[:EXCERPT_OF_ARGUMENTS]}"
        by_words = 0.6 * _overlap(context, place.name) + 0.5 * _overlap(context, labels)
        return round(by_values + by_words + _fit(mention, candidate), 1), candidate.order

    return sorted(candidates, key=score, reverse=True)


def _weighted(
    mention: Mention, outwards: Sequence[Traced], elsewhere: float
) -> Iterator[tuple[Traced, float]]:
    """What lies beyond a telling value, in another sentence, is probably about another record."""
    for distance, other in enumerate(outwards, 1):
        if other.mention.value.seeks == mention.value.seeks:
            continue
        if other.mention.clause == mention.clause:
            weight = 1.0
        elif other.mention.sentence == mention.sentence:
            weight = 0.7 * 0.9**distance
        else:
            weight = elsewhere * 0.8**distance
            elsewhere *= 0.4 if other.is_telling else 1
        yield other, weight * (2 if other.mention.value.kind is Kind.ID else 1)


def _overlap(context: list[frozenset[str]], text: str) -> float:
    weights = [
        next((weight for near, weight in zip(context, CONTEXT_WEIGHTS, strict=True) if word in near), 0)
        for word in _words_of(text)
    ]
    return sum(sorted(weights)[-MAX_WORDS_THAT_COUNT:])


def _fit(mention: Mention, candidate: Candidate) -> float:
    value = mention.value
    place = candidate.place
    unit = Unit.MONEY if place.meaning is Meaning.MONEY else place.value.unit
    fit = 0.0
    if value.kind is Kind.NUMBER and value.unit is not Unit.NONE and unit is not Unit.NONE:
        fit += 0.5 if unit is value.unit else -1
    return fit - 0.7 * candidate.is_rounded - 0.2 * place.is_name
