"""The ways in which a turn leaves the running state. Each leaves it ready to be continued."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone

from conversations.engine import leases, results
from conversations.llm.request import Json
from conversations.models import Message, Round, ToolCall, Trace, Turn

Status = Turn.Status


class Unsaved(NamedTuple):
    """What the turn's worker knows and the database may not."""

    draft: Json | None
    landed: Sequence[results.Ending]


NOTHING = Unsaved(None, ())


def finish(turn: Turn) -> None:
    with leases.holding(turn, status=Status.DONE, lease_until=None):
        pass
    turn.status = Status.DONE


def wait(turn: Turn) -> bool:
    """False if a decision or a stop has come in meanwhile, and the runner must look again."""
    with leases.holding(turn):
        decided = turn.calls.filter(status=ToolCall.Status.AWAITING_APPROVAL, approved__isnull=False)
        if decided.exists():
            return False
        if (
            not leases.as_seen(turn)
            .filter(stop_requested=False)
            .update(status=Status.WAITING, lease_until=None)
        ):
            turn.stop_requested = True
            return False
    turn.status = Status.WAITING
    return True


def stop(turn: Turn, unsaved: Unsaved = NOTHING) -> Trace:
    return _leave(
        turn, unsaved, "stopped", "The user stopped the turn", status=Status.STOPPED, lease_until=None
    )


def fail(turn: Turn, cause: str, error: str, unsaved: Unsaved) -> Trace:
    changes = {"status": Status.FAILED, "cause": cause, "error": error, "lease_until": None}
    return _leave(turn, unsaved, cause, "The turn failed", **changes)


def hand_over(turn: Turn, unsaved: Unsaved) -> Trace:
    """Open calls stay as they are: the next claim repeats them or marks them interrupted."""
    return _leave(turn, unsaved, "restart", None, status=Status.QUEUED, lease_until=timezone.now())


def close_open_round(trace: Trace, cause: str, draft: Json | None = None) -> list[Message | Round]:
    """Inside a transaction. Stopped text joins the history; after a fault, the model starts afresh."""
    if trace.open_round is None:
        return []
    round_ = Round.objects.get(pk=trace.open_round.pk)
    round_.draft, round_.cause, round_.finished_at = draft or round_.draft, cause, timezone.now()
    if cause == "stopped" and round_.draft.get("text"):
        round_.message = Message.objects.create(
            turn=trace.turn,
            position=len(trace.messages),
            role="assistant",
            content=round_.draft["text"],
            reasoning=round_.draft["reasoning"],
        )
        round_.draft = {"calls": round_.draft["calls"]}
    round_.save()
    return [round_.message, round_] if round_.message else [round_]


def _leave(turn: Turn, unsaved: Unsaved, round_cause: str, why_cut: str | None, **changes: object) -> Trace:
    with leases.holding(turn, **changes):
        trace = Trace.of(turn)
        trace.absorb(close_open_round(trace, round_cause, unsaved.draft))
        ended = {call.pk: results.cut_short(call, why_cut) for call in trace.open_calls if why_cut}
        ended |= {each.call.pk: each for each in unsaved.landed if each.call in trace.open_calls}
        trace.absorb(results.save(list(ended.values()), len(trace.messages)))
    for name, value in changes.items():
        setattr(turn, name, value)
    return trace
