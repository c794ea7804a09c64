"""Who may write a turn. Every step is a conditional UPDATE, which is a lock on both databases."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from conversations.llm.request import Json
from conversations.models import Round, Trace, Turn
from conversations.models.transactions import writing
from conversations.models.turn import new_lease


class Superseded(Exception):
    """The turn has been stopped or taken over."""


def claim(pk: int) -> Trace | None:
    turn = Turn.objects.select_related("assistant__provider", "conversation__owner").filter(pk=pk).first()
    if turn is None or turn.lease_until is None:
        return None
    unclaimed = as_seen(turn)
    if turn.status == Turn.Status.RUNNING:
        unclaimed = unclaimed.filter(lease_until__lt=timezone.now())
        turn.crashes += 1
    turn.status, turn.epoch = Turn.Status.RUNNING, turn.epoch + 1
    with writing():
        if not unclaimed.update(
            status=turn.status, epoch=turn.epoch, crashes=turn.crashes, lease_until=new_lease()
        ):
            return None
        return Trace(turn, list(turn.messages.all())) if turn.epoch == 1 else Trace.of(turn)


def as_seen(turn: Turn) -> QuerySet[Turn]:
    return Turn.objects.filter(pk=turn.pk, epoch=turn.epoch, status=turn.status)


@contextmanager
def holding(turn: Turn, **changes: object) -> Iterator[None]:
    """A transaction that goes ahead only if the turn is still as its caller last saw it."""
    with writing():
        if not as_seen(turn).update(**{"lease_until": new_lease()} | changes):
            raise Superseded
        yield


def renew(epochs: dict[int, int], drafts: dict[int, Json]) -> tuple[set[int], set[int]]:
    """Renew a process's leases and save its drafts. Returns the turns still held, and those to stop."""
    with writing():
        running = Turn.objects.filter(pk__in=epochs, status=Turn.Status.RUNNING)
        rows = running.values_list("pk", "epoch", "stop_requested")
        held = {pk: stop for pk, epoch, stop in rows if epochs[pk] == epoch}
        running.filter(pk__in=held).update(lease_until=new_lease())
        # The ORM would spend ten times as long compiling these as the database spends running them.
        with connection.cursor() as cursor:
            cursor.executemany(
                f"UPDATE {Round._meta.db_table} SET draft = %s WHERE id = %s AND finished_at IS NULL",
                [(json.dumps(draft, ensure_ascii=False), pk) for pk, draft in drafts.items()],
            )
    return set(held), {pk for pk, stop in held.items() if stop}


def expired(limit: int) -> list[int]:
    overdue = Turn.objects.filter(lease_until__lt=timezone.now())
    # A frozen host may still hold row locks, and waiting for those would occupy every database thread.
    with transaction.atomic() if connection.features.has_select_for_update else nullcontext():
        return list(
            overdue.select_for_update(skip_locked=True)
            .order_by("lease_until")
            .values_list("pk", flat=True)[:limit]
        )
