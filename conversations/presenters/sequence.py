"""A turn as arrows between model, app and tools: the five steps of function calling, as they happened."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from conversations.llm.literals import structure
from conversations.presenters.call import CallPresenter
from conversations.presenters.turn import RoundPresenter, TurnPresenter


@dataclass(frozen=True)
class Arrow:
    step: int
    route: str
    label: str
    caption: str
    row: str
    status: str = "succeeded"


def arrows(shown_turn: TurnPresenter) -> Iterator[Arrow]:
    has_results = False
    for round_ in shown_turn.rounds:
        if has_results:
            yield Arrow(
                4,
                "to-model",
                _("history + results"),
                _("The app sends the results to the model"),
                round_.dom_id,
            )
        else:
            caption = _("The app sends the question and the list of tools to the model")
            yield Arrow(1, "to-model", _("question + tools"), caption, round_.dom_id)
        calls = [each for each in round_.calls if each.call.pk and not each.call.is_hosted]
        if round_.round.cause:
            yield Arrow(0, "from-model", round_.label, round_.label, round_.dom_id, round_.status)
        elif calls:
            has_results = True
            label = ngettext("%(count)d tool call", "%(count)d tool calls", len(calls)) % {
                "count": len(calls)
            }
            yield Arrow(2, "from-model", label, _asks_for(round_, calls), round_.dom_id)
            yield from (
                Arrow(3, "to-tools", _breakable(c.call.name), _outcome(c), c.dom_id, c.call.status)
                for c in calls
            )
            if not any(each.call.is_open for each in calls):
                yield Arrow(0, "from-tools", _("results"), "", round_.dom_id)
        else:
            label = _("Model is working") if round_.round.is_open else _("answer")
            caption = _("The model answers from the results") if has_results else _("The model answers")
            yield Arrow(5, "from-model", label, caption, round_.dom_id, round_.status)


def _breakable(name: str) -> str:
    return name.replace("_", "_\N{ZERO WIDTH SPACE}")


def _asks_for(round_: RoundPresenter, calls: list[CallPresenter]) -> str:
    if len(calls) > 2:
        return _("The model asks for %(count)d tool calls at once") % {"count": len(calls)}
    return _("The model asks for %(things)s") % {"things": _(" and ").join(map(_in_words, calls))}


def _outcome(each: CallPresenter) -> str:
    words = {"thing": _in_words(each), "outcome": Truncator(each.outcome.partition(". ")[0]).chars(70)}
    if each.call.status == "succeeded":
        return (
            _("The app gets %(thing)s: %(outcome)s") if each.outcome else _("The app gets %(thing)s")
        ) % words
    return _("The app cannot get %(thing)s: %(outcome)s") % words


def _in_words(each: CallPresenter) -> str:
    subjects = {
        "get_current_weather": _("the weather in %s"),
        "get_n_day_weather_forecast": _("the forecast for %s"),
        "get_time": _("the time in %s"),
        "calculate": _("the value of %s"),
    }
    arguments = structure(each.call.arguments)
    if each.call.name in subjects and isinstance(arguments, dict):
        subject = arguments.get("location") or arguments.get("city") or each.brief
        return subjects[each.call.name] % str(subject)[:60]
    return f"{each.call.name}({each.brief[:60]})"
