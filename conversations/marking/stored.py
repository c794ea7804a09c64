"""Marks conversations that are already in the database."""

import logging
from collections.abc import Iterator
from uuid import UUID

from django.db.models import Count, Max, QuerySet

from conversations.marking.walk import ANSWER_FIELDS, Marker
from conversations.models import ToolCall, Trace, Turn, statements
from conversations.models.transactions import write_in_steps
from conversations.models.tree import Tree
from conversations.models.turn import UNFINISHED

TURNS_A_BATCH = 300
logger = logging.getLogger(__name__)


def unmarked_turns() -> QuerySet[Turn]:
    return Turn.objects.filter(unsourced=None).exclude(status__in=UNFINISHED)


def turn_counts(turns: QuerySet[Turn]) -> dict[UUID, int]:
    """For each of their conversations, the latest first: those are the ones that reviewers look at."""
    whole = turns.exclude(conversation__head=None)  # the others are being imported or erased
    counted = whole.values_list("conversation").annotate(count=Count("pk"), latest=Max("pk"))
    return {pk: count for pk, count, _ in counted.order_by("-latest")}


def batches(turn_counts: dict[UUID, int]) -> Iterator[list[UUID]]:
    batch: list[UUID] = []
    turns = 0
    for pk, count in turn_counts.items():
        batch.append(pk)
        turns += count
        if turns >= TURNS_A_BATCH:
            yield batch
            batch = []
            turns = 0
    if batch:
        yield batch


def mark(conversations: list[UUID], marker: Marker) -> None:
    """Turns are saved last, so one that is marked has all of its calls flagged. Running turns are left."""
    turns = Turn.objects.filter(conversation__in=conversations).exclude(status__in=UNFINISHED).order_by("pk")
    traces = {trace.turn.pk: trace for trace in Trace.load(list(turns)) if trace.messages}
    by_conversation: dict[UUID, dict[int, int | None]] = {}
    for pk, trace in traces.items():
        by_conversation.setdefault(trace.turn.conversation_id, {})[pk] = trace.turn.parent_id
    marked = []
    for parents in by_conversation.values():
        own = [traces[pk] for pk in _depth_first(Tree(parents))]
        try:
            marker.mark(own, calls=[call for trace in own for call in trace.calls], answered=own)
        except Exception:  # it stays unmarked, and spoils no import
            logger.exception("Conversation %s could not be marked", own[0].turn.conversation_id)
        else:
            marked += own
    write_in_steps(_rows(marked), _save)


def _depth_first(tree: Tree) -> Iterator[int]:
    to_visit = list(tree.children[None])
    while to_visit:
        turn = to_visit.pop()
        yield turn
        to_visit += tree.children[turn]


def _rows(traces: list[Trace]) -> list[ToolCall | Turn]:
    return [*(call for trace in traces for call in trace.calls), *(trace.turn for trace in traces)]


def _save(row: ToolCall | Turn) -> None:
    if isinstance(row, ToolCall):
        statements.update([row], ("flags", "marks"))
    else:  # unless Retry has taken it up again meanwhile
        statements.update([row], ANSWER_FIELDS, f"epoch = {row.epoch:d}")
