"""What the list of conversations says of each: its counts, its flags, and the turn at which it opens."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from django.db.models import Count, Min, Q

from conversations.llm.request import Json
from conversations.models import Conversation, Message, ToolCall, Turn
from conversations.models.flags import Flag, stored_values_with
from conversations.review.filters import LogFilter
from conversations.sources.marks import without_a_source


def described(rows: list[Conversation], words: str, log: LogFilter) -> list[tuple[Conversation, Json]]:
    turns = Turn.objects.filter(conversation__in=rows).values("conversation")
    counts: defaultdict[object, Json] = defaultdict(dict)
    for each in turns.annotate(
        turn_count=Count("pk", distinct=True),
        call_count=Count("calls"),
        failed=Count("calls", filter=Q(calls__status="failed")),
    ):
        counts[each["conversation"]] = dict(each)
    for pk, turn, names in _flagged_turns(rows, only_unjudged=log.given.get("verdict") == "none"):
        counts[pk]["flags"] = sorted({*counts[pk].get("flags", []), *names}, reverse=True)
        if log.given.get("flag") in ("any", *names):  # a row then opens at its first flag
            counts[pk]["match"] = min(turn, counts[pk].get("match", turn))
    if log.given.get("flag") in ("any", "unsourced"):
        first_flagged = [each["match"] for each in counts.values() if "match" in each]
        for pk, values in _values_without_a_source(first_flagged):
            counts[pk]["unsourced"] = list(dict.fromkeys([*counts[pk].get("unsourced", []), *values]))
    if words:  # a row then opens at its first match
        said = Message.objects.filter(turn__conversation__in=rows, content__holds=words)
        for pk, turn in said.values_list("turn__conversation").annotate(Min("turn")):
            counts[pk]["match"] = turn
    return [(row, counts[row.pk]) for row in rows]


def _flagged_turns(
    rows: list[Conversation], only_unjudged: bool
) -> Iterator[tuple[uuid.UUID, int, list[str]]]:
    """One for each flagged call and answer."""
    unjudged = Q(verdict="") if only_unjudged else Q()
    calls = ToolCall.objects.filter(unjudged, turn__conversation__in=rows, flags__gt=0)
    for conversation, turn, flags in calls.values_list("turn__conversation", "turn", "flags"):
        yield conversation, turn, Flag(flags or 0).names
    answers = Turn.objects.filter(unjudged, conversation__in=rows, unsourced__gt=0)
    for conversation, turn in answers.values_list("conversation", "pk"):
        yield conversation, turn, Flag.UNSOURCED.names


def _values_without_a_source(turns: list[int]) -> Iterator[tuple[uuid.UUID, list[str]]]:
    calls = ToolCall.objects.filter(turn__in=turns, flags__in=stored_values_with("unsourced"))
    answers = Turn.objects.filter(pk__in=turns, unsourced__gt=0)
    for pk, marks in chain(
        calls.values_list("turn__conversation", "marks"), answers.values_list("conversation", "marks")
    ):
        yield pk, without_a_source(marks)
