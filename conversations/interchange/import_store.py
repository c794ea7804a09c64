"""Writes imported conversations in short transactions. Their owner sees none until all are whole."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import DatabaseError, IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from conversations import erasure
from conversations.marking import stored
from conversations.marking.walk import Marker
from conversations.models import Attachment, Conversation, Message, Round, Snapshot, ToolCall, Turn
from conversations.models.transactions import write_in_steps
from conversations.record.rows import begin_turn
from conversations.refusals import Refused

ROWS_A_STEP = 100
# An import that has not ended after this long died with its process.
LONGEST_IMPORT = timedelta(minutes=2)
Step = Callable[[], object]


@dataclass
class Rows:
    """One conversation, unsaved."""

    conversation: Conversation
    turns: list[Turn] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    head: Turn | None = None

    def question(self, turn: Turn, parent: Turn | None, text: str) -> Message:
        """Providers refuse an empty one, so the conversation could not be carried on."""
        return begin_turn(turn, self.conversation, parent, text if text.strip() else "(no text)")


def save(user: User, imports: Sequence[Rows]) -> list[Conversation]:
    """One that this user has imported before is not written again. If they deleted it, it comes back."""
    fingerprints = [each.conversation.fingerprint for each in imports]
    earlier = Conversation.objects.filter(owner=user, fingerprint__in=fingerprints).exclude(fingerprint="")
    unfinished = earlier.filter(head=None)
    if unfinished.filter(updated_at__gt=timezone.now() - LONGEST_IMPORT).exists():
        raise _already_running()
    if unfinished.exists():
        erasure.erase(unfinished)
    known = {conversation.fingerprint: conversation for conversation in earlier.all()}
    new = [each for each in imports if each.conversation.fingerprint not in known]
    try:
        write_in_steps(_steps(new), lambda step: step())
        marker = Marker()
        for batch in stored.batches({each.conversation.pk: len(each.turns) for each in new}):
            stored.mark(batch, marker)
        write_in_steps(new, _set_head)
    except BaseException as error:
        with suppress(DatabaseError):  # what is left stays hidden, and the next import of the file clears it
            erasure.erase(Conversation.objects.filter(pk__in=[each.conversation.pk for each in new]))
        if isinstance(error, IntegrityError):
            raise _already_running() from error
        raise
    conversations = [known.get(each.conversation.fingerprint, each.conversation) for each in imports]
    hidden = [conversation for conversation in conversations if conversation.deleted_at]
    write_in_steps(_in_batches(hidden), _reveal)
    return conversations


def _already_running() -> Refused:
    return Refused(_("This file is being imported already. Wait a moment, then look in the sidebar."))


def _steps(imports: Sequence[Rows]) -> Iterator[Step]:
    conversations = [each.conversation for each in imports]
    for conversation in conversations:
        conversation.deleted_at = timezone.now()
    yield from _inserts(conversations, Conversation.objects.bulk_create)
    yield from (turn.save for each in imports for turn in each.turns)  # each needs its parent's id
    yield from _inserts([row for each in imports for row in each.messages], Message.objects.bulk_create)
    yield from _inserts([row for each in imports for row in each.rounds], _insert_rounds)
    yield from _inserts([row for each in imports for row in each.calls], ToolCall.objects.bulk_create)
    yield from (attachment.save for each in imports for attachment in each.attachments)


def _inserts(rows: list[Any], insert: Callable[[list[Any]], object]) -> Iterator[Step]:
    return (partial(insert, batch) for batch in _in_batches(rows))


def _in_batches(rows: list[Any]) -> list[list[Any]]:
    return [rows[start : start + ROWS_A_STEP] for start in range(0, len(rows), ROWS_A_STEP)]


def _insert_rounds(rounds: list[Round]) -> None:
    Snapshot.store({snapshot for each in rounds for snapshot in (each.prompt, each.tools, each.options)})
    Round.objects.bulk_create(rounds)


def _set_head(rows: Rows) -> None:
    rows.conversation.head = rows.head
    rows.conversation.save(update_fields=["head"])


def _reveal(conversations: list[Conversation]) -> None:
    ids = [conversation.pk for conversation in conversations]
    Conversation.objects.filter(pk__in=ids).update(deleted_at=None)
    for conversation in conversations:
        conversation.deleted_at = None
