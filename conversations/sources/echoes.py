"""Tells where a result only gives back what the call was given."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from conversations.llm.literals import structure
from conversations.sources import fields
from conversations.sources.fields import Meaning, Path
from conversations.sources.places import Place
from conversations.sources.readings import readings_of
from conversations.sources.sieve import Sieve
from conversations.sources.value import Key, Kind, Unit, Value

MAX_CHARS = 200_000


class Given(NamedTuple):
    meaning: Meaning
    # Of a setting.
    name: Path

    def may_come_back_as(self, place: Place) -> bool:
        """A price of 100 is no echo of `quantity: 100` or of HAT100, nor a total of `limit: 100`."""
        is_money = place.value.unit is Unit.MONEY or place.meaning is Meaning.MONEY
        if self.meaning is Meaning.SETTING:
            return not is_money and (not place.path or place.path[-1:] == self.name)
        return not (is_money and self.meaning is Meaning.COUNT)


class Echoes:
    def __init__(self, arguments: str) -> None:
        text = arguments[:MAX_CHARS]
        self.given: defaultdict[Key, set[Given]] = defaultdict(set)
        for value, field, _ in readings_of(structure(text), text, Sieve((), MAX_CHARS)):
            meaning = fields.meaning_of(field.path)
            name = field.path[-1:] if meaning is Meaning.SETTING else ()
            for key in _as_given_back(value):
                is_part_of_an_id = value.kind is Kind.ID and key != value.offers[0]
                self.given[key].add(Given(Meaning.COUNT if is_part_of_an_id else meaning, name))

    def include(self, key: Key, place: Place) -> bool:
        """`key` is the one by which the place was found."""
        offers = place.value.offers
        own = [each for each in offers if isinstance(each, float)] if place.value.unit is Unit.PERCENT else []
        return any(
            given.may_come_back_as(place)
            for each in (key, offers[0], *own)
            for given in self.given.get(each, ())
        )


def _as_given_back(value: Value) -> Iterator[Key]:
    yield from value.offers
    if isinstance(number := value.offers[0], float):
        yield from (round(number, 1), round(number, 2))
