"""The sources of one branch, in the order in which the model met them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from conversations.sources import marks, ranking
from conversations.sources.fields import Meaning
from conversations.sources.marks import Mark
from conversations.sources.mentions import Mention
from conversations.sources.places import Place, places_in
from conversations.sources.source import Candidate, Source
from conversations.sources.value import Key, Marking, Unit, Value
from conversations.sources.wanted import Wanted
from tools.helper_process import Helpers, TookTooLong

# Only a value's nearest places are compared, which keeps a long conversation linear.
MAX_CANDIDATES = 60
# Parsing a longer source would hold the interpreter's lock.
MAX_CHARS_IN_PROCESS = 200_000

_helpers = Helpers(count=2, seconds=30)


class Branch:
    def __init__(self, wanted: Wanted, close_chars: int) -> None:
        self.wanted = wanted
        self.close_chars = close_chars
        self.candidates: defaultdict[Key, list[Candidate]] = defaultdict(list)
        self.sources: list[tuple[Source, list[Key]]] = []
        # Sources that the model read and we cannot. After one, no value is said to be in none.
        self.unread: list[Source] = []
        self.has_found_all = True

    def add(self, source: Source, is_readable: bool = True) -> None:
        try:
            found = self._places_in(source)
        except TookTooLong:
            found = {}
            is_readable = False
        for key, places in found.items():
            # Lists are read from their end, and of equals, a source's first place should come first.
            for place in reversed(places):
                self.candidates[key].append(
                    Candidate(source, place, len(self.sources), source.echoes(key, place))
                )
        self.sources.append((source, list(found)))
        if not is_readable:
            self.unread.append(source)

    def go_back_to(self, depth: int) -> None:
        """Forgets the turn at this depth and those after it, to follow another version of it."""
        while self.sources and self.sources[-1][0].depth >= depth:
            source, keys = self.sources.pop()
            for candidates in map(self.candidates.__getitem__, keys):
                while candidates and candidates[-1].source is source:
                    candidates.pop()
        self.unread = [source for source in self.unread if source.depth < depth]

    def marks_for(self, mentions: list[Mention]) -> list[Mark]:
        passage = [ranking.Traced(mention, self._candidates_for(mention.value)) for mention in mentions]
        traced = [(mention, ranking.ranked(passage, index)) for index, mention in enumerate(mentions)]
        self.has_found_all &= all(places for _, places in traced)
        return marks.of(
            (mention, places)
            for mention, places in traced
            if places or (mention.value.marking is Marking.ALWAYS and not self.unread)
        )

    def _places_in(self, source: Source) -> dict[Key, list[Place]]:
        if not self.wanted.keys:
            return {}
        text = source.read()
        job = (text, self.wanted, source.kind == "call", self.close_chars)
        return places_in(*job) if len(text) <= MAX_CHARS_IN_PROCESS else _helpers.run(places_in, *job)

    def _candidates_for(self, value: Value) -> list[Candidate]:
        found: dict[Place, Candidate] = {}
        for key in (*value.seeks, *value.seeks_rounded):
            is_rounded = key not in value.seeks
            for is_echo in (False, True):
                for each in islice(self._fitting(key, value, is_echo, is_rounded), MAX_CANDIDATES):
                    found.setdefault(each.place, each._replace(is_rounded=is_rounded))
        return list(found.values())

    def _fitting(self, key: Key, value: Value, is_echo: bool, is_rounded: bool) -> Iterator[Candidate]:
        """$16 does not come from 16 seats, and nothing is rounded from a postcode."""
        ruled_out = {Meaning.ID} if is_rounded or value.unit not in (Unit.NONE, Unit.LABEL) else set()
        if value.unit is Unit.MONEY:
            ruled_out.add(Meaning.COUNT)
        candidates = self.candidates.get(key, [])
        for each in reversed(candidates[-MAX_CANDIDATES:] if is_echo else candidates):
            is_ruled_out = each.place.meaning in ruled_out and each.place.value.unit is Unit.NONE
            if each.is_echo == is_echo and not is_ruled_out and value.can_come_from(each.place.value):
                yield each
