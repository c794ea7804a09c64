"""Something that the model was given: a tool's result, a user's message or a prompt."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from conversations.llm.literals import structure
from conversations.sources import fields
from conversations.sources.fields import Meaning
from conversations.sources.places import Place
from conversations.sources.readings import readings_of
from conversations.sources.sieve import Sieve
from conversations.sources.value import Key, Unit

MAX_ARGUMENT_CHARS = 200_000


@dataclass(eq=False)
class Source:
    kind: Literal["call", "message", "prompt"]
    # A result may be megabytes, so it is fetched when its time comes.
    read: Callable[[], str]
    # Its turn's depth, and its call's place among that turn's calls. These outlast an export.
    depth: int
    number: int = 0
    tool: str = ""
    arguments: str = field(default="", repr=False)

    def echoes(self, key: Key, place: Place) -> bool:
        """Whether a result only gives back what it was given. A price of 100 is no echo of `limit: 100`."""
        is_money = place.value.unit is Unit.MONEY or place.meaning is Meaning.MONEY
        given = self._given.get(key, set()) | self._given.get(place.value.offers[0], set())
        return bool(given - {Meaning.SETTING, Meaning.COUNT} if is_money else given)

    @cached_property
    def _given(self) -> dict[Key, set[Meaning]]:
        text = self.arguments[:MAX_ARGUMENT_CHARS]
        given: dict[Key, set[Meaning]] = {}
        for value, in_field, _ in readings_of(structure(text), text, Sieve((), MAX_ARGUMENT_CHARS)):
            for key in value.offers:
                given.setdefault(key, set()).add(fields.meaning_of(in_field.path))
        return given


class Candidate(NamedTuple):
    source: Source
    place: Place
    # Later sources have higher ones.
    order: int
    is_echo: bool
    is_rounded: bool = False
