"""Who may write a turn. Every step is a conditional UPDATE, which is a lock on both databases."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.utils import timezone

from conversations.llm.request import Json
from conversations.models import Round, Trace, Turn, statements
from conversations.models.accounts import RESERVED
from conversations.models.transactions import writing
from conversations.models.turn import new_lease

OF_A_DEACTIVATED_USER = Q(conversation__owner__is_active=False) & ~Q(
    conversation__owner__username__in=RESERVED
)


class Superseded(Exception):
    """The turn has been stopped or taken over."""


def claim(pk: int, accepted: Trace | None = None) -> Trace | None:
    """`accepted` is a turn that an action in this process has just saved, so it need not be read back."""
    related = ("assistant__provider", "conversation__owner")
    turn = accepted.turn if accepted else Turn.objects.select_related(*related).filter(pk=pk).first()
    if turn is None or turn.lease_until is None:
        return None
    is_orphan = turn.status == Turn.Status.RUNNING
    changes = {"status": Turn.Status.RUNNING, "epoch": turn.epoch + 1, "crashes": turn.crashes + is_orphan}
    try:
        with writing():
            overdue = if_unchanged(turn).filter(lease_until__lt=timezone.now())
            if is_orphan and not overdue.update(lease_until=new_lease()):
                return None
            _change(turn, changes)
    except Superseded:
        return None
    claimed = copy.copy(turn)
    vars(claimed).update(changes)
    # Read after the commit, since large results take a while and other writes would wait.
    return Trace(claimed, accepted.messages) if accepted else Trace.of(claimed)


def if_unchanged(turn: Turn) -> QuerySet[Turn]:
    return Turn.objects.filter(pk=turn.pk, epoch=turn.epoch, status=turn.status)


@contextmanager
def holding(turn: Turn, **changes: object) -> Iterator[None]:
    """A transaction that goes ahead only if the turn is still as its caller last saw it."""
    with writing():
        _change(turn, changes)
        yield


def _change(turn: Turn, changes: Mapping[str, object]) -> None:
    changes = {"lease_until": new_lease(), **changes}
    changed = copy.copy(turn)
    vars(changed).update(changes)
    if not statements.update(
        [changed], tuple(changes), f"epoch = {turn.epoch:d} AND status = '{turn.status}'"
    ):
        raise Superseded


def renew(epochs: dict[int, int], drafts: dict[int, Json]) -> tuple[set[int], set[int]]:
    """Renew a process's leases and save its drafts. Returns the turns still held, and those to stop."""
    with writing():
        running = Turn.objects.filter(pk__in=epochs, status=Turn.Status.RUNNING)
        must_stop = ExpressionWrapper(Q(stop_requested=True) | OF_A_DEACTIVATED_USER, BooleanField())
        rows = running.values_list("pk", "epoch", must_stop)
        held = {pk: stop for pk, epoch, stop in rows if epochs[pk] == epoch}
        running.filter(pk__in=held).update(lease_until=new_lease())
        rounds = [Round(pk=pk, draft=draft) for pk, draft in drafts.items()]
        statements.update(rounds, ("draft",), "finished_at IS NULL")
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
