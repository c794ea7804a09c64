"""What to look for: all that the mentions seek. Nothing else is kept of a source."""

from collections.abc import Iterable
from functools import cached_property

from conversations.sources.mentions import Mention
from conversations.sources.value import Key, Kind, Value, rounded_keys
from conversations.sources.words import words_of


class Wanted:
    def __init__(self, mentions: Iterable[Mention]) -> None:
        self.keys: set[Key] = set()
        self.exponents: set[int] = set()
        self.spellings: set[str] = set()
        self.sentences: set[str] = set()
        for mention in mentions:
            value = mention.value
            self.keys.update(value.seeks, value.seeks_rounded)
            self.exponents.update(exponent for _, exponent, _ in value.seeks_rounded)
            self.sentences.add(mention.context[1])
            if value.kind in (Kind.ID, Kind.NUMBER):
                self.spellings.update([mention.text, *map(str, value.seeks)])

    def keys_held_by(self, value: Value) -> list[Key]:
        keys = list(value.offers)
        number = keys[0]
        if value.kind is Kind.NUMBER and isinstance(number, int | float):
            keys += rounded_keys(number, self.exponents)
        return [key for key in keys if key in self.keys]

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(" ".join(self.sentences))
