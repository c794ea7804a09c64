"""A turn as arrows between model, app and tools: the five steps of function calling, as they happened."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from conversations.presenters.call import CallPresenter
from conversations.presenters.turn import RoundPresenter, TurnPresenter

MAX_HEADLINE_OUTCOME = 44


@dataclass(frozen=True)
class Arrow:
    step: int
    # "in-app" is for what never left it: a call that waits or was refused, and a person's decision.
    route: str
    label: str
    # In plain words. It is the headline of this step's slide.
    caption: str
    row: str
    status: str = "succeeded"
    # When it had happened, on the turn's timeline, where that is known.
    at: float | None = None


def arrows(shown_turn: TurnPresenter) -> Iterator[Arrow]:
    has_results = False
    for round_ in shown_turn.rounds:
        if has_results:
            yield Arrow(
                4, "to-model", _("history + results"), _("The results go back to the model"), round_.dom_id
            )
        else:
            caption = _("The question and the list of tools go to the model")
            yield Arrow(1, "to-model", _("question + tools"), caption, round_.dom_id)
        calls = [each for each in round_.calls if each.call.pk and not each.call.is_hosted]
        if round_.round.cause:
            yield Arrow(0, "from-model", round_.label, round_.label, round_.dom_id, round_.status)
        elif calls:
            has_results = True
            yield from _of_calls(round_, calls)
        else:
            label = _("Model is working") if round_.round.is_open else _("answer")
            caption = _("The model answers from the results") if has_results else _("The model answers")
            yield Arrow(5, "from-model", label, caption, round_.dom_id, round_.status)


def _of_calls(round_: RoundPresenter, calls: list[CallPresenter]) -> Iterator[Arrow]:
    label = ngettext("%(count)d tool call", "%(count)d tool calls", len(calls)) % {"count": len(calls)}
    yield Arrow(2, "from-model", label, _picks(calls), round_.dom_id)
    for each in calls:
        call = each.call
        if call.approved:
            approved = _("A person approves %(tool)s") % {"tool": each.title}
            at = each.start if each.decided is None else each.decided
            yield Arrow(3, "in-app", _("Approved"), approved, each.dom_id, "approved", at)
        if call.reached_its_tool:
            end = None if each.start is None else each.start + (call.duration_ms or 0)
            yield Arrow(3, "to-tools", each.title, _outcome(each), each.dom_id, call.status, end)
        else:
            state = _("Not run") if call.status == "failed" else each.status_label
            label = f"{each.title}: {state}"
            yield Arrow(3, "in-app", label, _why_not_run(each), each.dom_id, call.status, each.decided)
    has_returned = any(c.call.reached_its_tool and c.call.status in ("succeeded", "failed") for c in calls)
    if has_returned and not any(each.call.is_open for each in calls):
        yield Arrow(0, "from-tools", _("results"), "", round_.dom_id)


def _picks(calls: list[CallPresenter]) -> str:
    titles = list(dict.fromkeys(each.title for each in calls))
    if len(calls) > 2 or len(titles) < len(calls):
        return _("The model asks for %(count)d calls") % {"count": len(calls)}
    return _("The model picks %(tools)s") % {"tools": _(" and ").join(titles)}


def _outcome(each: CallPresenter) -> str:
    words = {"tool": each.title, "outcome": each.outcome}
    if each.call.status == "failed":
        return _("%(tool)s fails") % words
    if each.call.status == "running":
        return _("%(tool)s is running") % words
    if each.call.status == "interrupted":
        return _("%(tool)s gives no result") % words
    # What would have to be cut is left to the slide itself.
    words["outcome"] = (
        each.outcome if len(each.outcome) <= MAX_HEADLINE_OUTCOME else each.outcome.split(", ")[0]
    )
    if 0 < len(words["outcome"]) <= MAX_HEADLINE_OUTCOME:
        return _("%(tool)s returns %(outcome)s") % words
    return _("%(tool)s succeeds") % words


def _why_not_run(each: CallPresenter) -> str:
    sentences = {
        "denied": _("A person denies %(tool)s"),
        "failed": _("The app refuses to run %(tool)s"),
        "cancelled": _("%(tool)s is cancelled before it runs"),
    }
    return sentences.get(each.call.status, _("%(tool)s is waiting")) % {"tool": each.title}
