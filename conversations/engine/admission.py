"""Moves calls that have not begun to running, to waiting for a person or to an end, as the policy rules."""

from collections.abc import Sequence

from django.conf import settings
from django.utils import timezone

from conversations import policy
from conversations.engine.claim import Rows
from conversations.models import ToolCall, Trace, statements
from conversations.record import results
from tools.execution import Failure, Outcome

Status = ToolCall.Status


def is_due(trace: Trace) -> bool:
    statuses = [call.status for call in trace.calls]
    return Status.AWAITING_APPROVAL in statuses or (Status.QUEUED in statuses and _room(trace) > 0)


def advance(trace: Trace) -> Rows:
    """Inside a transaction. People decide in the database, so the calls are read from there."""
    waiting = trace.turn.calls.filter(status__in=[Status.QUEUED, Status.AWAITING_APPROVAL]).order_by("pk")
    decided = [call for call in waiting if not call.is_undecided]
    ended = [results.denied(call) for call in decided if call.approved is False]
    candidates = [call for call in decided if call.approved is not False]
    refusals = admit(trace, candidates)
    statements.update(candidates, ("status", "started_at", "repeats"))
    ended += [results.finish(call, refusal) for call, refusal in refusals]
    return [*candidates, *results.save(ended, len(trace.messages))]


def admit(trace: Trace, calls: Sequence[ToolCall]) -> list[tuple[ToolCall, Outcome]]:
    """Sets each call's status, and returns those that must not run. One left queued is ruled on again."""
    room = _room(trace)
    refusals = []
    for call, ruling in zip(calls, policy.rule_on(calls), strict=True):
        call.repeats = ruling.repeats
        call.status = Status.QUEUED
        call.started_at = None
        if ruling.refusal:
            refusals.append((call, Outcome(ruling.refusal, Failure.NOT_ALLOWED)))
        elif ruling.needs_approval:
            call.status = Status.AWAITING_APPROVAL
        elif room > 0:
            call.status = Status.RUNNING
            call.started_at = timezone.now()
            room -= 1
    return refusals


def _room(trace: Trace) -> int:
    """A call keeps its place until its result is saved, which bounds the results held in memory."""
    running = sum(call.status == Status.RUNNING for call in trace.calls)
    return int(settings.MAX_PARALLEL_CALLS) - running
