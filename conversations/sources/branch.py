"""The sources of one branch, in the order in which the model met them."""

from collections import Counter, defaultdict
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
MAX_MISSES_BESIDE_A_SECRET = 5

# 10 MB of JSON can become 300 MB of small objects.
_helpers = Helpers(count=2, seconds=30, max_bytes=1_000_000_000)


class Branch:
    def __init__(self, wanted: Wanted, close_chars: int) -> None:
        self.wanted = wanted
        self.close_chars = close_chars
        self.candidates: defaultdict[Key, list[Candidate]] = defaultdict(list)
        self.echoes: defaultdict[Key, list[Candidate]] = defaultdict(list)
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
                is_echo = source.echoes.include(key, place)
                index = self.echoes if is_echo else self.candidates
                index[key].append(Candidate(source, place, len(self.sources), is_echo))
        self.sources.append((source, list(found)))
        if not is_readable:
            self.unread.append(source)

    def go_back_to(self, depth: int) -> None:
        """Forgets the turn at this depth and those after it, to follow another version of it."""
        while self.sources and self.sources[-1][0].depth >= depth:
            source, keys = self.sources.pop()
            for candidates in (index[key] for key in keys for index in (self.candidates, self.echoes)):
                while candidates and candidates[-1].source is source:
                    candidates.pop()
        self.unread = [source for source in self.unread if source.depth < depth]

    def marks_for(self, mentions: list[Mention]) -> list[Mark]:
        passage = [ranking.Traced(mention, self._candidates_for(mention.value)) for mention in mentions]
        _guard_private_prompts(passage)
        ranked = [ranking.ranked(passage, index) for index in range(len(passage))]
        self.has_found_all &= all(ranked)
        return marks.of(
            (each, places)
            for each, places in zip(passage, ranked, strict=True)
            if places or (each.mention.value.marking is Marking.ALWAYS and not self.unread)
        )

    def _places_in(self, source: Source) -> dict[Key, list[Place]]:
        if not self.wanted.keys:
            return {}
        text = source.read()
        job = (text, self.wanted, source.is_result, self.close_chars, source.kind != "file")
        return places_in(*job) if len(text) <= MAX_CHARS_IN_PROCESS else _helpers.run(places_in, *job)

    def _candidates_for(self, value: Value) -> list[Candidate]:
        found: dict[Place, Candidate] = {}
        for key in (*value.seeks, *value.seeks_rounded):
            is_rounded = key not in value.seeks
            for known in (self.candidates.get(key, []), self.echoes.get(key, [])[-MAX_CANDIDATES:]):
                for each in islice(_fitting(known, value, is_rounded), MAX_CANDIDATES):
                    found.setdefault(each.place, each._replace(is_rounded=is_rounded))
        return list(found.values())


def _fitting(known: list[Candidate], value: Value, is_rounded: bool) -> Iterator[Candidate]:
    """The nearest first. $16 does not come from 16 seats, and nothing is rounded from an id."""
    ruled_out = {Meaning.ID} if is_rounded else set()
    if value.unit in (Unit.MONEY, Unit.PERCENT, Unit.TEMPERATURE):
        ruled_out = {Meaning.ID, Meaning.COUNT}
    for each in reversed(known):
        is_ruled_out = each.place.meaning in ruled_out and each.place.value.unit is Unit.NONE
        if not is_ruled_out and value.can_come_from(each.place.value):
            yield each


def _guard_private_prompts(passage: list[ranking.Traced]) -> None:
    """Marks must not find a secret for someone who has the model repeat a guess, or count from 400 to 499."""
    misses = {each.mention.value.seeks: each.mention.value.kind for each in passage if not each.places}
    missed = Counter(misses.values())
    for each in passage:
        others = [candidate for candidate in each.candidates if not candidate.source.is_private]
        is_guessing = missed[each.mention.value.kind] > MAX_MISSES_BESIDE_A_SECRET
        if is_guessing or any(not candidate.is_echo for candidate in others):
            each.candidates = others
        else:
            each.candidates = [
                one for one in each.candidates if not (one.source.is_private and one.is_rounded)
            ]
