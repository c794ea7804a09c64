import json
import threading

import pytest

from conversations import actions
from conversations.models import Message, Note, ToolCall
from conversations.refusals import Refused
from tests.support.provider import DONE, calls, delta, finish, piece, refuses, says, usage
from tests.support.site import eventually


def results_sent(provider):
    return [message["content"] for message in provider.requests[-1]["messages"] if message["role"] == "tool"]


def test_results_return_under_their_ids_and_everything_is_a_row(chat, provider, assistant):
    provider.will(
        [usage(10, 5), *calls(("echo", {"text": "北京"}), ("add", {"numbers": [20, 22]}))],
        says("Done.", usage(20, 3)),
    )
    trace = chat.ask("Go")
    assert (trace.turn.status, trace.answer, trace.usage) == ("done", "Done.", (30, 8))
    first, second = provider.requests
    assert first.keys() == {"model", "messages", "tools", "stream", "stream_options"}
    assert (first["model"], first["messages"][0]["content"]) == ("vendor/scripted", assistant.system_prompt)
    assert [(m["tool_call_id"], m["content"]) for m in second["messages"][3:]] == [
        ("id0", "北京"),
        ("id1", "42"),
    ]
    roles = Message.objects.order_by("position").values_list("role", flat=True)
    assert list(roles) == ["user", "assistant", "tool", "tool", "assistant"]
    assert all(call.duration_ms is not None for call in trace.calls)


def test_calls_overlap_and_each_result_is_saved_as_it_lands(chat, provider, gate):
    provider.will(calls(*[("hold", gate.arguments)] * 3, ("ping", {})))
    running = chat.start(chat.send())
    gate.wait_for_runs(3)
    eventually(ToolCall.objects.filter(name="ping", status="succeeded").exists)
    gate.open()
    assert [call.status for call in running.result().calls] == ["succeeded"] * 4


@pytest.mark.parametrize(
    ("name", "arguments", "failure", "told"),
    [
        ("echo<|x|>", "{}", "unknown_tool", "get_time"),
        ("", "{}", "unknown_tool", "get_time"),
        ("echo", "text=A", "bad_arguments", "not valid JSON"),
        ("add", '{"numbers": "many"}', "bad_arguments", "numbers"),
        ("guarded", "{}", "bad_arguments", "path"),
        ("fail", '{"how": "expected"}', "tool_error", "on fire"),
        ("fail", '{"how": "crash"}', "exception", "RuntimeError: the disk is on fire"),
        ("fail", '{"how": "exit"}', "exception", "SystemExit"),
        ("fail", '{"how": "malformed"}', "exception", "files"),
        ("hang", "", "timeout", "outcome is unknown"),
    ],
)
def test_a_failed_call_becomes_a_result_the_model_can_act_on(chat, provider, name, arguments, failure, told):
    provider.will([piece(0, "a", name, arguments), finish(), DONE])
    trace = chat.ask()
    (call,) = trace.calls
    (result,) = results_sent(provider)
    assert (trace.turn.status, call.status, call.failure, call.arguments) == (
        "done",
        "failed",
        failure,
        arguments,
    )
    assert told in result and "Traceback" not in result
    assert bool(call.traceback) == (failure == "exception")


def test_awkward_results_are_stored_and_sent(chat, provider):
    provider.will(
        calls(*(("awkward", {"kind": kind}) for kind in ("none", "empty", "nul", "surrogate", "nan")))
    )
    chat.ask()
    assert results_sent(provider) == ["(no output)", "(no output)", "a�b", "a�b", '{"mean": null}']


@pytest.mark.parametrize(
    ("name", "arguments"), [("echo", '{"text": "delete al'), ("ping", ""), ("run_sql", "DELETE FROM t")]
)
def test_a_call_cut_by_the_token_limit_never_runs(chat, provider, name, arguments):
    provider.will([piece(0, "a", "ping", "{}"), piece(1, "b", name, arguments), finish("length"), DONE])
    assert [call.status for call in chat.ask().calls] == ["succeeded", "failed"]


def test_a_forced_choice_binds_the_first_round_only(chat, provider):
    provider.will(calls(("ping", {})))
    chat.ask(tools=["ping", "echo"], tool_choice="ping")
    offered = [[tool["function"]["name"] for tool in request["tools"]] for request in provider.requests]
    assert offered == [["ping"], ["echo", "ping"]]
    assert [r.get("tool_choice") for r in provider.requests] == [
        {"type": "function", "function": {"name": "ping"}},
        None,
    ]


@pytest.mark.parametrize(
    "options", [{"tool_choice": "none"}, {"tools": ["echo"]}, {"tools": []}, {"tool_choice": "echo"}]
)
def test_a_tool_that_was_not_offered_never_runs(chat, provider, gate, options):
    provider.will(calls(("hold", gate.arguments)))
    assert chat.ask(**options).calls[0].status == "failed" and gate.runs == 0


def test_retry_does_not_run_finished_tools_again(chat, provider, gate):
    gate.open()
    provider.will(calls(("hold", gate.arguments)), refuses("Incorrect API key", 401))
    failed = chat.ask()
    assert (failed.turn.status, failed.turn.cause) == ("failed", "key")
    retried = chat.retry(failed.turn)
    assert (retried.turn.status, gate.runs, [r.cause for r in retried.rounds]) == ("done", 1, ["", "key", ""])


def test_stop_mid_token_keeps_the_text_and_the_chat_goes_on(chat, provider):
    provider.will([delta(content="So far"), piece(0, "a", "echo", '{"te'), threading.Event()])
    running = chat.start(turn := chat.send())
    eventually(lambda: turn.rounds.filter(draft__calls__0__name="echo").exists())
    actions.stop(chat.user, turn.pk)
    trace = running.result(10)
    assert (trace.turn.status, trace.answer, trace.calls) == ("stopped", "So far", [])
    assert chat.ask().answer == "OK."
    assert provider.requests[-1]["messages"][2] == {"role": "assistant", "content": "So far"}


def test_stop_mid_tool_marks_what_it_cut(chat, provider, gate):
    provider.will(calls(("hold", gate.arguments), ("guarded", gate.arguments)))
    running = chat.start(turn := chat.send())
    gate.wait_for_runs()
    actions.stop(chat.user, turn.pk)
    assert [call.status for call in running.result(10).calls] == ["interrupted", "cancelled"]
    assert chat.ask().answer == "OK."
    assert "outcome is unknown" in results_sent(provider)[0] and "did not run" in results_sent(provider)[1]


def test_an_approved_call_runs_once_while_the_others_carry_on(chat, provider, gate):
    provider.will(calls(("hold", gate.arguments), ("guarded", gate.arguments)))
    running = chat.start(chat.send())
    gate.wait_for_runs(1)
    call = ToolCall.objects.get(name="guarded")
    for approved in (True, True, False):
        actions.decide(chat.user, call.pk, approved)
    gate.wait_for_runs(2)
    gate.open()
    call = running.result().calls[1]
    assert (call.status, call.decided_by, gate.runs) == ("succeeded", chat.user, 2) and call.decided_at


def test_a_denial_and_its_reason_reach_the_model(chat, provider, gate):
    provider.will(calls(("guarded", gate.arguments)))
    waiting = chat.ask()
    assert waiting.turn.status == "waiting"
    trace = chat.run(actions.decide(chat.user, waiting.calls[0].pk, False, "wrong folder"))
    assert (trace.turn.status, trace.calls[0].status, gate.runs) == ("done", "denied", 0)
    assert "wrong folder" in results_sent(provider)[0]


def test_a_new_message_stops_a_waiting_turn(chat, provider, gate):
    provider.will(calls(("guarded", gate.arguments)))
    call = chat.ask().calls[0]
    assert chat.ask("Never mind").answer == "OK."
    actions.decide(chat.user, call.pk, True)
    call.refresh_from_db()
    assert (call.status, call.turn.status, call.approved) == ("cancelled", "stopped", None)


def test_notes_belong_to_their_user(chat, offline, stranger):
    Note.objects.create(owner=stranger, title="Theirs", text="secret")
    chat.run(actions.decide(chat.user, chat.ask("记一下：周五带伞", assistant=offline).calls[0].pk, True))
    listed = chat.ask("Show my notes", assistant=offline)
    assert [note["text"] for note in json.loads(listed.calls[0].output)] == ["周五带伞"]


def test_branches_keep_their_own_history(chat, provider):
    first = chat.ask("one")
    second = chat.ask("two")
    third = chat.ask("three")
    edited = chat.edit(second, "TWO")
    assert [m["content"] for m in provider.requests[-1]["messages"][1:]] == ["one", "OK.", "TWO"]
    assert edited.turn.parent == first.turn
    assert actions.show_version(chat.user, second.turn.pk).conversation.head_id == third.turn.pk


def test_a_resend_is_ignored_and_a_second_message_must_wait(chat):
    assert chat.send(key="same") == chat.send(key="same")
    with pytest.raises(Refused, match="Wait"):
        chat.send(key="other")
    assert Message.objects.count() == 1


def test_a_structured_answer_is_checked(chat, provider, assistant):
    schema = {"type": "object", "properties": {"z": {"type": "integer"}, "a": {}}, "required": ["z"]}
    assistant.answer_schema = json.dumps(schema)
    assistant.save()
    provider.will(says('{"z": "many"}'), says('```json\n{"z": 3}\n```'))
    failed = chat.ask()
    assert failed.turn.cause == "schema" and "z: 'many'" in failed.turn.error
    assert chat.retry(failed.turn).turn.status == "done"
    assert json.dumps(provider.requests[0]["response_format"]["json_schema"]["schema"]) == json.dumps(schema)
