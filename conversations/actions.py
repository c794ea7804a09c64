"""What a person can do to a conversation. Each action finds its rows through their owner.

An action writes, and on commit wakes the worker and the open pages. Its caller has nothing left to do.
"""

import copy
import uuid
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from conversations import toolbox
from conversations.engine import endings
from conversations.llm.request import GENERAL_CHOICES
from conversations.models import Assistant, Conversation, ToolCall, Trace, Turn
from conversations.models.accounts import is_deactivated
from conversations.models.transactions import lock_user, write_in_steps, writing
from conversations.models.turn import UNFINISHED, new_lease
from conversations.record import rows
from conversations.refusals import Refused
from conversations.runtime import wake

Status = Turn.Status
# For this long, a request that is sent again after a lost reply is recognised by its key.
RESEND_WINDOW = timedelta(days=1)


@dataclass(frozen=True)
class Switches:
    """The composer's settings. Tools are named when off, so one that the page never saw is simply on."""

    tools_off: frozenset[str] = frozenset()
    tool_choice: str = ""

    @classmethod
    def of(cls, turn: Turn) -> "Switches":
        return cls(frozenset(turn.tools_off), turn.tool_choice)


@dataclass(frozen=True)
class Question:
    text: str
    assistant: Assistant
    switches: Switches = Switches()
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


def own_conversation(user: User, pk: uuid.UUID) -> Conversation:
    return get_object_or_404(Conversation.of(user), pk=pk)


def own_turn(user: User, pk: int) -> Turn:
    turns = Turn.objects.select_related("conversation")
    return get_object_or_404(turns, pk=pk, conversation__owner=user, conversation__deleted_at=None)


def available_assistant(user: User, *wanted: int | None) -> Assistant:
    """The first of these that the user may talk to."""
    available = {assistant.pk: assistant for assistant in Assistant.available_to(user)}
    for pk in wanted:
        if pk in available:
            return available[pk]
    raise Refused(_("That assistant is no longer available. Choose another."))


def send(user: User, pk: uuid.UUID, question: Question, origin: str = "chat") -> Turn:
    """The first message creates the conversation. Sending a key again returns the same turn."""
    turn = _new_turn(user, question)
    with writing():
        lock_user(user)
        conversation = next(iter(Conversation.objects.filter(pk=pk)), None)
        if conversation is None:
            if resent := _first_turn_with_key(user, question.key):
                return resent
            title = Conversation.title_from(question.text)
            conversation = Conversation.objects.create(pk=pk, owner=user, title=title, origin=origin)
        elif conversation.owner_id != user.pk or conversation.deleted_at:
            raise Http404
        return _append(user, conversation, conversation.head, turn, question.text)


def branch(user: User, original: Turn, question: Question) -> Turn:
    """Edit and Regenerate both add a sibling of the turn."""
    turn = _new_turn(user, question)
    with writing():
        lock_user(user)
        conversation = own_conversation(user, original.conversation_id)
        wake.refresh_pages(conversation)
        return _append(user, conversation, original.parent, turn, question.text)


def show_version(user: User, pk: int) -> Turn:
    with writing():
        lock_user(user)
        turn = own_turn(user, pk)
        if turn.conversation.turns.filter(status__in=UNFINISHED).exists():
            raise Refused(_("Wait for the answer, or stop it, first."))
        turn.conversation.head_id = turn.conversation.tree().newest_leaf(pk)
        turn.conversation.save(update_fields=["head"])
        wake.refresh_pages(turn.conversation)
    return turn


def stop(user: User, pk: int) -> Turn:
    """A live worker has the newest text, so it is asked to stop the turn. Otherwise it ends here."""
    turn = own_turn(user, pk)
    wake.stop_turn(turn)  # before writing too, so that the provider is cut off even on a full disk
    with writing():
        if Turn.objects.filter(pk=pk, status__in=UNFINISHED).update(stop_requested=True):
            turn.refresh_from_db(fields=["status", "epoch", "lease_until"])
            if turn.status != Status.RUNNING or (turn.lease_until and turn.lease_until < timezone.now()):
                endings.stop(turn)
                wake.refresh_pages(turn.conversation)
            wake.stop_turn(turn)
    return turn


def retry(user: User, pk: int, assistant: Assistant, switches: Switches) -> Turn:
    """Carries on from the failure. A turn has one assistant, so another begins a new version instead."""
    with writing():
        lock_user(user)
        turn = own_turn(user, pk)
        if turn.status != Status.FAILED:
            return turn
        if turn.conversation.head_id != pk:
            raise Refused(_("There are newer messages, so this one cannot be retried. Use Regenerate."))
        question = Question(turn.question, assistant, switches)
        if assistant.pk != turn.assistant_id:
            return branch(user, turn, question)
        _check_room(user)
        wanted = _new_turn(user, question)
        # The composer dropped a forced choice when the message was sent, but it is still that message's.
        keeps_choice = turn.tool_choice in ("required", *wanted.tools) and wanted.tool_choice == "auto"
        _requeue(
            turn,
            tools=wanted.tools,
            tools_off=wanted.tools_off,
            tool_choice=turn.tool_choice if keeps_choice else wanted.tool_choice,
            cause="",
            error="",
            stop_requested=False,
            crashes=0,
            rounds_before_retry=turn.rounds.count(),
        )
    return turn


def decide(user: User, pk: int, approved: bool, reason: str = "") -> Turn:
    """The first decision counts. Any later one changes nothing."""
    turn = own_turn(user, get_object_or_404(ToolCall.objects.only("turn"), pk=pk).turn_id or 0)
    with writing():
        # This locks the turn, so its runner cannot start waiting for a call that is being decided.
        Turn.objects.filter(pk=turn.pk).update(language=get_language())
        undecided = ToolCall.objects.filter(pk=pk, status=ToolCall.Status.AWAITING_APPROVAL, approved=None)
        turn.refresh_from_db(fields=["status"])
        if undecided.update(**rows.decision(user, approved, reason)):
            if turn.status == Status.WAITING:
                _requeue(turn)
            else:
                wake.announce_decision(turn)
                wake.refresh_pages(turn.conversation)
    return turn


def rate(user: User, pk: int, rating: int, comment: str = "") -> Turn:
    turn = own_turn(user, pk)
    feedback = {"rating": rating, "rated_at": timezone.now(), "comment": comment if rating < 0 else ""}
    with writing():
        if not Turn.objects.filter(pk=pk).exclude(status__in=UNFINISHED).update(**feedback):
            raise Refused(_("Wait for the answer, or stop it, first."))
    # Each row is written whole, and may hold megabytes.
    calls = turn.calls.values_list("pk", flat=True)
    write_in_steps(calls, lambda call: ToolCall.objects.filter(pk=call).update(rating=rating))
    turn.rating = rating
    return turn


def rename(user: User, pk: uuid.UUID, title: str) -> Conversation:
    conversation = own_conversation(user, pk)
    conversation.title = Conversation.title_from(title)
    conversation.save(update_fields=["title"])
    return conversation


def delete(user: User, pk: uuid.UUID) -> Conversation:
    """It leaves the owner's view and its links die. Its calls stay in the log until `purge`."""
    with writing():
        conversation = own_conversation(user, pk)
        if conversation.head_id:
            stop(user, conversation.head_id)
        conversation.shares.all().delete()
        conversation.deleted_at = timezone.now()
        if conversation.turns.exclude(assistant=None).exists():
            conversation.fingerprint = ""  # or importing its file again would bring back what was said since
        conversation.save(update_fields=["deleted_at", "fingerprint"])
        wake.refresh_pages(conversation)
    return conversation


def _new_turn(user: User, question: Question) -> Turn:
    if is_deactivated(user):
        raise Refused(_("This account has been deactivated."))
    if not question.text.strip():
        raise Refused(_("Write a message first."))
    if len(question.text) > settings.MAX_MESSAGE_CHARS:
        message = _(
            "The message has %(length)d characters; the limit is %(limit)d (TRACECHAT_MAX_MESSAGE_CHARS)."
        )
        raise Refused(message % {"length": len(question.text), "limit": settings.MAX_MESSAGE_CHARS})
    switches = question.switches
    tools = [
        name for name in toolbox.for_a_new_message(question.assistant, user) if name not in switches.tools_off
    ]
    choice = switches.tool_choice or question.assistant.tool_choice
    if choice not in (*GENERAL_CHOICES, *tools) or (choice == "required" and not tools):
        raise Refused(
            _("The tool choice “%(choice)s” needs a tool that is not switched on.") % {"choice": choice}
        )
    return Turn(
        assistant=question.assistant,
        tools=tools,
        tools_off=sorted(switches.tools_off),
        tool_choice=choice,
        submit_key=question.key,
        language=get_language() or "en",
        time_zone=timezone.get_current_timezone_name(),
    )


def _first_turn_with_key(user: User, key: str) -> Turn | None:
    """A reloaded page has a new conversation's id, but its draft still has the old key."""
    recent = Conversation.of(user).filter(updated_at__gt=timezone.now() - RESEND_WINDOW)
    return next(iter(Turn.objects.filter(conversation__in=recent, submit_key=key)), None)


def _append(user: User, conversation: Conversation, parent: Turn | None, turn: Turn, text: str) -> Turn:
    if head := conversation.head:
        if resent := conversation.turns.filter(submit_key=turn.submit_key).first():
            return resent
        if head.status == Status.WAITING:
            head = stop(user, head.pk)
        if not head.is_finished:
            raise Refused(_("Wait for the answer, or stop it, first."))
    _check_room(user)
    turn.lease_until = new_lease()
    conversation.owner = user
    message = rows.begin_turn(turn, conversation, parent, text)
    rows.save_as_head(turn, message)
    wake.start_turn(turn, accepted=Trace(copy.copy(turn), [message]))
    return turn


def _requeue(turn: Turn, **changes: object) -> None:
    turn.status = Status.QUEUED
    changes |= {"status": turn.status, "lease_until": new_lease(), "language": get_language()}
    Turn.objects.filter(pk=turn.pk).update(**changes)
    wake.refresh_pages(turn.conversation)
    wake.start_turn(turn)


def _check_room(user: User) -> None:
    # Few turns have a lease. Filtering by owner in SQL would make SQLite read all of their conversations.
    leased = Turn.objects.filter(lease_until__isnull=False)
    owners = list(leased.values_list("conversation__owner", flat=True))
    if owners.count(user.pk) >= settings.MAX_TURNS_PER_USER:
        message = _(
            "You have %(limit)d answers in progress, which is the limit (TRACECHAT_MAX_TURNS_PER_USER)."
        )
        raise Refused(message % {"limit": settings.MAX_TURNS_PER_USER})
