"""The heading, the diagram and the timeline show what happened, and no more."""

from datetime import timedelta

import pytest
from django.utils import timezone

from conversations import actions
from conversations.models import Trace, Turn
from conversations.presenters.sequence import arrows
from conversations.presenters.timeline import Timeline
from conversations.presenters.turn import TurnPresenter
from conversations.sharing import frozen
from tests.support.provider import calls, refuses

NOTES = [("save_note", {"title": title, "text": "x"}) for title in "ab"]


def shown():
    return TurnPresenter(Trace.load([Turn.objects.get()])[0])


def routes():
    return [arrow.route for arrow in arrows(shown())]


def test_denied_calls_neither_reach_the_tools_nor_run_in_parallel(chat, provider):
    provider.will(calls(*NOTES))
    first, second = chat.ask().calls
    actions.decide(chat.user, first.pk, False, "")
    chat.decide(second, approved=False)
    assert routes() == ["to-model", "from-model", "in-app", "in-app", "to-model", "from-model"]
    assert shown().heading == "2 tool calls"


def test_a_cancelled_call_and_an_unknown_tool_stay_in_the_app(chat, provider):
    provider.will(calls(NOTES[0], ("nothing", {})))
    actions.stop(chat.user, chat.ask().turn.pk)
    assert routes() == ["to-model", "from-model", "in-app", "in-app"]


def test_an_approval_is_a_step_before_its_call_runs(chat, provider):
    provider.will(calls(NOTES[0]))
    chat.decide(chat.ask().calls[0])
    captions = [arrow.caption for arrow in arrows(shown()) if arrow.step == 3]
    assert captions == ["A person approves Save note", "Save note returns a"]


def test_a_denial_comes_after_a_call_that_had_ended_however_long_the_wait(chat, provider):
    provider.will(calls(NOTES[0], ("ping", {})))
    trace = chat.decide(chat.ask().calls[0], approved=False)
    denied, ran = trace.calls
    an_hour_on = timezone.now() + timedelta(hours=1)
    denied.decided_at = an_hour_on
    trace.rounds[1].started_at = trace.rounds[1].finished_at = an_hour_on + timedelta(seconds=1)
    timeline = Timeline(trace)
    ended = timeline.at(ran.started_at) + ran.duration_ms
    assert ended < timeline.at(denied.decided_at) <= timeline.at(trace.rounds[1].started_at)


@pytest.mark.parametrize(
    ("count", "last", "ending", "folds"),
    [
        (5, ("ping", {}), [], True),
        (4, ("ping", {}), [], False),
        (5, ("fail", {"how": "expected"}), [], False),
        (5, ("ping", {}), [refuses("No.")], False),
    ],
)
def test_a_long_trace_folds_only_when_all_went_well(chat, provider, count, last, ending, folds):
    provider.will(calls(*[("echo", {"text": str(n)}) for n in range(count)], last), *ending)
    chat.ask()
    assert shown().folds is folds


def test_a_link_frozen_without_kinds_of_failure_still_tells_a_refusal_from_a_run(chat, provider):
    provider.will(calls(("nothing", {}), ("fail", {"how": "expected"})))
    turns = frozen.freeze([chat.ask().turn.pk], with_outputs=True)
    for call in turns[0]["rounds"][0]["calls"]:
        del call["failure"]
    (thawed,) = frozen.thaw(turns, str)
    assert [arrow.route for arrow in arrows(thawed) if arrow.step == 3] == ["in-app", "to-tools"]
