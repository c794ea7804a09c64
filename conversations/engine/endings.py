"""The ways in which a turn leaves the running state. Each leaves it ready to be continued."""

from collections.abc import Sequence

from django.utils import timezone

from conversations.engine import leases
from conversations.llm.request import Json
from conversations.models import Message, Round, ToolCall, Turn
from conversations.models.tool_call import OPEN
from conversations.models.transactions import writing
from conversations.record import results

Status = Turn.Status


def finish(turn: Turn, marked: Json) -> None:
    with leases.holding(turn, status=Status.DONE, lease_until=None, **marked):
        pass
    vars(turn).update(marked, status=Status.DONE)


def add_marks(turn: Turn, marked: Json) -> None:
    """To a turn that has ended."""
    with writing():
        Turn.objects.filter(pk=turn.pk).update(**marked)
    vars(turn).update(marked)


def wait(turn: Turn) -> bool:
    """False if a decision or a stop has come in meanwhile, and the runner must look again."""
    with leases.holding(turn):
        decided = turn.calls.filter(status=ToolCall.Status.AWAITING_APPROVAL, approved__isnull=False)
        if decided.exists():
            return False
        if (
            not leases.if_unchanged(turn)
            .filter(stop_requested=False)
            .update(status=Status.WAITING, lease_until=None)
        ):
            turn.stop_requested = True
            return False
    turn.status = Status.WAITING
    return True


def stop(turn: Turn, draft: Json | None = None) -> None:
    changes = {"status": Status.STOPPED, "lease_until": None, "unsourced": 0}
    _leave(turn, draft, "stopped", "The user stopped the turn", **changes)


def fail(turn: Turn, cause: str, error: str, draft: Json | None) -> None:
    changes = {"status": Status.FAILED, "cause": cause, "error": error, "lease_until": None, "unsourced": 0}
    _leave(turn, draft, cause, "The turn failed", **changes)


def hand_over(turn: Turn, draft: Json | None) -> None:
    """Open calls stay as they are: the next claim repeats them or marks them interrupted."""
    _leave(turn, draft, "restart", None, status=Status.QUEUED, lease_until=timezone.now())


def keep_results(turn: Turn, ended: Sequence[results.FinishedCall]) -> list[Message | ToolCall]:
    """Inside a transaction. A task that was cancelled cannot know which of these it has already saved."""
    still_open = set(turn.calls.filter(status__in=OPEN).values_list("pk", flat=True))
    return results.save([each for each in ended if each.call.pk in still_open], turn.messages.count())


def close_open_round(turn: Turn, cause: str, draft: Json | None = None) -> list[Message | Round]:
    """Inside a transaction. Stopped text joins the history; after a fault, the model starts afresh."""
    round_ = turn.rounds.filter(started_at__isnull=False, finished_at=None).first()
    if round_ is None:
        return []
    round_.draft = draft or round_.draft
    round_.cause = cause
    round_.finished_at = timezone.now()
    if cause == "stopped" and round_.draft.get("text"):
        round_.message = Message.objects.create(
            turn=turn,
            position=turn.messages.count(),
            role="assistant",
            content=round_.draft["text"],
            reasoning=round_.draft["reasoning"],
        )
        round_.draft = {"calls": round_.draft["calls"]}
    round_.save()
    return [round_.message, round_] if round_.message else [round_]


def _leave(turn: Turn, draft: Json | None, round_cause: str, why_cut: str | None, **changes: object) -> None:
    with leases.holding(turn, **changes):
        close_open_round(turn, round_cause, draft)
        if why_cut:
            open_calls = turn.calls.filter(status__in=OPEN).order_by("pk")
            results.save([results.cut_short(call, why_cut) for call in open_calls], turn.messages.count())
    for name, value in changes.items():
        setattr(turn, name, value)
