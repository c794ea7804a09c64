"""Erases rows for good, in short transactions, so that a running server is not held up."""

import time
from typing import TypeVar

from django.db import connection
from django.db.models import Exists, Model, OuterRef, QuerySet
from django.utils import timezone

from conversations.models import Conversation, Round, Snapshot, ToolCall, Turn
from conversations.models.transactions import write_in_steps, writing

Row = TypeVar("Row", bound=Model)
ROWS_A_STEP = 50
LARGE_OUTPUT_CHARS = 100_000
SCRUB_SECONDS = 30


def erase(conversations: QuerySet[Conversation]) -> int:
    """Returns how many there were. One that stops matching meanwhile, say by a new message, is spared."""
    erased = 0
    ids = list(conversations.values_list("pk", flat=True))
    for start in range(0, len(ids), ROWS_A_STEP):
        with writing():
            matching = conversations.filter(pk__in=ids[start : start + ROWS_A_STEP])
            batch = list(matching.values_list("pk", flat=True))
            # Out of everyone's reach first, since they are about to be incomplete.
            doomed = Conversation.objects.filter(pk__in=batch)
            doomed.filter(deleted_at=None).update(deleted_at=timezone.now())
            doomed.update(head=None)
        erase_calls(ToolCall.objects.filter(turn__conversation__in=batch))
        manual_runs = ToolCall.objects.filter(origin=ToolCall.Origin.MANUAL)
        erase_calls(manual_runs.filter(private__copied_from__in=[str(pk) for pk in batch]))
        # Newest first, so that no turn outlives its parent.
        _delete(Turn.objects.filter(conversation__in=batch).order_by("-pk"))
        _delete(doomed)
        erased += len(batch)
    _delete(_unused_snapshots())  # an imported system prompt is its owner's text too
    return erased


def erase_calls(calls: QuerySet[ToolCall]) -> None:
    _delete(calls.filter(output_chars__gt=LARGE_OUTPUT_CHARS), at_once=1)
    _delete(calls.filter(extras__has_key="files"), at_once=1)
    _delete(calls)


def scrub() -> bool:
    """Overwrites erased rows in SQLite's files. False if a reader held on to them all the while."""
    if connection.vendor != "sqlite":
        return True
    deadline = time.monotonic() + SCRUB_SECONDS
    with connection.cursor() as cursor:
        (usual_wait,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 100")  # writers wait for as long as a try does
        while True:
            is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy or time.monotonic() >= deadline:
                break
            time.sleep(0.3)
        cursor.execute(f"PRAGMA busy_timeout = {usual_wait:d}")
    return not is_busy


def _unused_snapshots() -> QuerySet[Snapshot]:
    unused = Snapshot.objects.all()
    for use in ("prompt", "tools", "options"):
        unused = unused.filter(~Exists(Round.objects.filter(**{use: OuterRef("pk")})))
    return unused


def _delete(rows: QuerySet[Row], at_once: int = ROWS_A_STEP) -> None:
    ids = list(rows.values_list("pk", flat=True))
    steps = [ids[start : start + at_once] for start in range(0, len(ids), at_once)]
    write_in_steps(steps, lambda step: rows.filter(pk__in=step).only("pk").delete())
