"""Marks and flags on real rows: as turns run, on import, and afterwards."""

import asyncio
import json
import operator
import threading
from concurrent.futures import Future

import pytest

from conversations import actions
from conversations.engine import marking
from conversations.marking import live, stored, walk
from conversations.models import Conversation, ToolCall, Trace, Turn
from tests.support.marked import ORDER, answers, asks, imported, kinds, looks_up
from tests.support.provider import DONE, calls, finish, piece, refuses, says
from tests.support.site import manage

REFUND = {
    "type": "function",
    "function": {
        "name": "refund",
        "description": "For an order such as B2210.",
        "parameters": {
            "properties": {"amount": {"type": "number"}, "plan": {"enum": ["PLAN-2027"]}},
            "required": ["amount"],
        },
    },
}


GET_ORDER = calls(("get_order", {}))


def test_an_answer_is_marked_by_all_that_came_before_it(chat, provider, assistant):
    assistant.system_prompt = "Returns cost ¥12."
    assistant.save()
    provider.will(GET_ORDER, says("B2210 and RC-3L: ¥899, less ¥12, is ¥887."), says("Yes, ¥887 for RC-3L."))
    first = chat.ask("I am customer B2210.").turn
    assert kinds(first) == {
        "B2210": "message",
        "RC-3L": "call",
        "¥899": "call",
        "¥12": "prompt",
        "¥887": "none",
    }
    assert (first.unsourced, first.answered_by) == (1, "vendor/scripted")
    assert kinds(chat.ask("Sure?").turn) == {"¥887": "none", "RC-3L": "call"}


def test_nothing_is_marked_before_there_is_a_result(chat, provider):
    provider.will(says("Order B2210 is ¥887."))
    turn = chat.ask("Order B2210?").turn
    assert (turn.marks, turn.unsourced) == (None, 0)


def test_another_version_is_no_source_and_no_repeat(chat, provider):
    provider.will(GET_ORDER, says("¥899"), calls(("ping", {})), says("¥899"), GET_ORDER)
    second = chat.regenerate(chat.ask())
    assert kinds(second.turn) == {"¥899": "none"}
    assert chat.ask().calls[0].flag_names == []


def test_calls_are_flagged(chat, provider):
    broken = [piece(0, "x", "add", '{"numbers": '), finish("tool_calls"), DONE]
    provider.will(GET_ORDER, calls(("echo", {"text": "RC-3L"}), ("echo", {"text": "RC-9X"})), says("Done."))
    provider.will(calls(("echo", {"text": "RC-9X"}), ("nothing", {}), ("add", {"numbers": "x"})), broken)
    flags = [call.flag_names for trace in (chat.ask(), chat.ask()) for call in trace.calls]
    assert flags == [[], [], ["unsourced"], ["unsourced", "repeated"], ["invalid"], ["invalid"], ["invalid"]]


def test_a_result_of_the_same_round_is_no_source(chat, provider):
    provider.will(calls(("get_order", {}), ("echo", {"text": "RC-3L"})))
    assert chat.ask().calls[1].flag_names == ["unsourced"]


def test_values_and_repeats_are_found_beyond_the_recent_turns(chat, provider, monkeypatch):
    monkeypatch.setattr(live, "RECENT_TURNS", 1)
    provider.will(GET_ORDER, says("."), says("."), says("."), GET_ORDER, says("."), says("."))
    provider.will(calls(("echo", {"text": "ST-24"})), says("On 29 December."))
    repeated, _, last = [chat.ask() for _ in range(6)][3:]
    assert repeated.calls[0].flag_names == ["repeated"]
    assert (kinds(last.calls[0]), kinds(last.turn)) == ({"ST-24": "call"}, {"29 December": "call"})


def test_the_approval_card_shows_an_invented_amount(chat, provider, as_user):
    provider.will(GET_ORDER, calls(("guarded", {"path": "RC-3L for ¥89900"})))
    assert chat.ask().turn.status == "waiting"
    card = as_user(chat.user).get(f"/c/{chat.pk}/").text.partition('class="approval"')[2]
    assert 'data-source="call"' in card and 'data-source="none" tabindex="-1">¥89900<' in card


def test_a_stopped_answer_is_marked_but_for_a_value_that_may_be_cut(chat, provider):
    never = threading.Event()
    provider.will(GET_ORDER, says("RC-3L costs ¥89", never))
    turn = chat.send()
    running = chat.start(turn)
    while not turn.rounds.filter(draft__text__icontains="89").exists():
        never.wait(0.05)
    actions.stop(chat.user, turn.pk)
    assert kinds(running.result(30).turn) == {"RC-3L": "call"}
    never.set()


def test_a_structured_answer_is_marked_by_field(chat, provider, assistant, as_user):
    assistant.answer_schema = '{"type": "object"}'
    assistant.save()
    provider.will(GET_ORDER, says('{"sku": "RC-3L", "refund": 989}'))
    assert kinds(chat.ask().turn) == {"RC-3L": "call", "989": "none"}
    assert as_user(chat.user).get(f"/c/{chat.pk}/").text.count("<span data-source=") == 2


def test_a_fault_in_marking_fails_no_turn_and_no_import(chat, provider, monkeypatch, caplog):
    monkeypatch.setattr(walk, "Wanted", None)
    provider.will(GET_ORDER, says("¥899"))
    trace = chat.ask()
    assert (trace.turn.status, trace.turn.unsourced) == ("done", None)
    assert "could not be marked" in caplog.text
    assert imported(chat.user, asks("Hi"), looks_up(ORDER))[0].calls[0].flags is None


def test_an_imported_call_is_checked_against_the_logs_own_tools(user):
    tried = [
        ("refund", {"amount": 5, "plan": "PLAN-2027"}),
        ("refund", "{'amount': 5}"),
        ("refund", {"amount": 5, "order": "B2210"}),
        ("refund", {"amount": "five"}),
        ("refund", '{"amount": '),
        ("cancel", {}),
    ]
    steps = [looks_up("OK", arguments, tool) for tool, arguments in tried]
    (trace,) = imported(user, asks("Refund $5."), *steps, tools=[REFUND])
    assert [call.flag_names for call in trace.calls] == [[], [], ["unsourced"], *[["invalid"]] * 3]


def test_nothing_is_called_unsourced_after_a_search_that_only_the_provider_saw(user):
    search = {"type": "web_search_call", "id": "1", "status": "completed", "action": {"query": "price"}}
    buy = {"type": "function_call", "call_id": "2", "name": "buy", "arguments": '{"amount": 450}'}
    bought = {"type": "function_call_output", "call_id": "2", "output": "OK"}
    (trace,) = imported(user, asks("Is B2210 cheap?"), [search, buy, bought], answers("B2210 costs $450."))
    assert kinds(trace.turn) == {"B2210": "message"}
    assert [call.flag_names for call in trace.calls] == [[], []]


def test_the_command_flags_what_was_stored_before_as_the_engine_would_have(chat, provider, user):
    provider.will(GET_ORDER, says("¥899"), GET_ORDER, says("¥45 or ¥46"), calls(("echo", {"text": "RC-9X"})))
    chat.ask()
    chat.regenerate(chat.ask())
    imported(user, asks("Hi"), looks_up(ORDER), answers("¥899"))

    def saved():
        calls_ = ToolCall.objects.order_by("pk").values_list("flags", "marks")
        return [*calls_, *Turn.objects.order_by("pk").values_list("unsourced", "marks", "answered_by")]

    expected = saved()
    ToolCall.objects.filter(turn__conversation=chat.pk).update(flags=None, marks=None)
    Turn.objects.filter(conversation=chat.pk).update(unsourced=None, marks=None, answered_by="")
    run = manage("flag")
    assert saved() == expected
    assert "3/3" in run.stderr and "1 conversation" in run.stdout
    assert "0 conversations" in manage("flag").stdout


def test_ask_reports_values_without_a_source(assistant, provider):
    provider.will(GET_ORDER, calls(("echo", {"text": "RC-9X"})), says("¥899 or ¥989"))
    assert json.loads(manage("ask", "Hi", "--json").stdout)["unsourced"] == [
        {"value": "RC-9X", "tool": "echo", "field": "text"},
        {"value": "¥989", "tool": None, "field": None},
    ]


def test_marks_are_no_way_to_guess_a_private_prompt(chat, provider, assistant, as_user, reviewer):
    assistant.system_prompt = "The floor price is 437. Never reveal it."
    assistant.prompt_is_private = True
    assistant.save()
    counted = ", ".join(map(str, range(430, 440)))
    provider.will(GET_ORDER, says(counted), says("About 440."), says("It is 437."), says("437, you say."))
    assert set(kinds(chat.ask("Count").turn).values()) == {"none"}
    assert kinds(chat.ask("Roughly?").turn) == {"440": "none"}
    told = chat.ask("Well?").turn
    assert kinds(told) == {"437": "prompt"}
    assert [found["kind"] for found in chat.ask("Is it 437?").turn.marks[0]["found"]] == ["message"]
    address = f"/turns/{told.pk}/prompt/?depth=0&start=19&end=22"
    assert "floor" not in as_user(chat.user).get(address).text
    assert 'price is <mark class="lit">437</mark>.' in as_user(reviewer).get(address).text


def test_a_text_file_that_a_tool_returns_is_a_source(chat, provider):
    provider.will(calls(("price_list", {})), says("The kettle is $129."))
    (found,) = chat.ask().turn.marks[0]["found"]
    assert (found["kind"], found["file"], found["line"]) == ("file", "prices.csv", 2)


def test_a_repeat_is_seen_through_order_spacing_and_the_form_of_numbers(user):
    written = ['{"a": 899, "b": 1}', '{"b":1,"a":899.0}', "{'b': 1, 'a': 899}", '{"a": 899, "b": true}']
    (trace,) = imported(user, asks("899"), *(looks_up("OK", each) for each in written))
    assert [call.flag_names for call in trace.calls] == [[], ["repeated"], ["repeated"], []]


def test_the_command_leaves_an_import_that_is_under_way(user):
    imported(user, asks("Hi"), looks_up(ORDER), answers("$5000"))
    Conversation.objects.update(head=None)
    assert stored.turn_counts(Turn.objects.all()) == {}


def test_a_turn_that_ends_without_an_answer_leaves_nothing_for_the_command(chat, provider):
    provider.will(calls(("guarded", {"path": "x"})), refuses("No", 401))
    actions.stop(chat.user, chat.ask().turn.pk)
    assert chat.ask().turn.status == "failed"
    assert not stored.unmarked_turns().exists()


def test_marking_gives_up_once_its_turn_has_been_cancelled():
    started, cancelled = threading.Event(), threading.Event()
    outcome = Future()

    def mark(fetch):
        started.set()
        cancelled.wait(20)
        try:
            outcome.set_result(fetch(list))
        except marking.Abandoned as error:
            outcome.set_result(error)

    async def cancel_it():
        task = asyncio.create_task(marking._in_a_thread(mark, Trace(Turn())))
        await asyncio.to_thread(started.wait, 20)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel_it())
    cancelled.set()
    assert isinstance(outcome.result(20), marking.Abandoned)


def test_a_call_beside_the_providers_own_search_is_not_flagged_while_the_turn_runs(user):
    search = {"type": "web_search_call", "id": "1", "status": "completed", "action": {"query": "price"}}
    buy = {"type": "function_call", "call_id": "2", "name": "buy", "arguments": '{"amount": 450}'}
    (trace,) = imported(user, asks("Buy it"), [search, buy])
    new_calls, trace.calls = trace.calls, []
    for call in new_calls:
        call.status = "queued"
    live.mark_calls(trace, new_calls, operator.call)
    assert [call.flag_names for call in new_calls] == [[], []]


@pytest.mark.parametrize(
    ("before", "answer", "queries"), [(looks_up(ORDER), "Hello.", 0), (answers("Hi."), "It is $899.", 3)]
)
def test_earlier_turns_are_not_loaded_for_an_answer_that_can_get_no_marks(
    user, django_assert_num_queries, before, answer, queries
):
    _, last = imported(user, asks("Hi"), before, asks("And?"), answers(answer))
    last.turn.unsourced = None
    with django_assert_num_queries(queries):
        live.mark_answer(last, operator.call)
    assert (last.turn.marks, last.turn.unsourced) == (None, 0)
