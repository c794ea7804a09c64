"""Nothing with an effect runs unless the right person meant it."""

import io
import json
import threading
import uuid

import pytest
from django.contrib.auth.models import User

from conversations import actions, toolbox
from conversations.engine import leases, worker
from conversations.interchange.importing import import_file
from conversations.models import Assistant, ToolCall, Turn
from conversations.models.accounts import ASK_ACCOUNT
from tests.engine.test_recovery import expire_leases
from tests.support.provider import calls, refuses, says
from tests.support.site import eventually


def offer_only(assistant, *names):
    Assistant.objects.filter(pk=assistant.pk).update(all_tools=False, tools=names)


@pytest.mark.parametrize("text", ["Refund it", "Refund it, please"], ids=["regenerate", "edit"])
def test_a_new_version_asks_before_paying_again_and_shows_the_first_payment(
    chat, provider, ledger, as_user, text
):
    provider.will(
        calls(ledger.refund()), says("Paid."), calls(ledger.refund(), ("get_time", {"city": "Oslo"}))
    )
    again = chat.edit(chat.ask("Refund it"), text)
    assert [call.status for call in again.calls] == ["awaiting_approval", "succeeded"]
    assert ledger.paid == [899]
    page = as_user(chat.user).get(f"/c/{chat.pk}/").text
    assert all(part in page for part in ("already ran in another version", "Same arguments", "paid 899"))
    chat.decide(again.calls[0])
    assert ledger.paid == [899, 899]


def test_a_denial_in_between_does_not_make_a_third_version_forget(chat, provider, ledger):
    provider.will(*[calls(ledger.refund()), says("Done.")] * 2, calls(ledger.refund()))
    second = chat.regenerate(chat.ask())
    chat.decide(second.calls[0], approved=False)
    assert chat.regenerate(second).turn.status == "waiting" and ledger.paid == [899]


def test_later_turns_count_both_among_those_replaced_and_among_those_replacing(chat, provider, ledger):
    provider.will(
        says("Sure?"), calls(ledger.refund()), says("Paid."), says("Sure?"), calls(ledger.refund(5))
    )
    first = chat.ask("Refund it")
    chat.ask("Yes")
    chat.edit(first, "Refund all of it")
    assert chat.ask("Yes").turn.status == "waiting" and ledger.paid == [899]


def test_once_warned_a_branch_is_asked_again_only_about_the_same_arguments(chat, provider, ledger):
    provider.will(calls(ledger.refund(1), ledger.refund(2)), says("Paid."), calls(ledger.refund(1)))
    chat.decide(chat.regenerate(chat.ask()).calls[0])
    provider.will(calls(ledger.refund(3), ledger.refund(2)))
    assert [call.status for call in chat.ask("And the others").calls] == ["succeeded", "awaiting_approval"]


@pytest.mark.parametrize(
    ("before", "again", "asks"),
    [
        (("get_time", {"city": "Oslo"}), ("get_time", {"city": "Oslo"}), False),
        (("echo", {}), ("echo", {"text": "now with its argument"}), False),
        (("ping", {}), ("echo", {"text": "another tool"}), False),
        (("fail", {"how": "crash"}), ("fail", {"how": "crash"}), True),
        (("hang", {}), ("hang", {}), True),
    ],
)
def test_only_a_tool_that_may_have_had_an_effect_is_asked_about(chat, provider, before, again, asks):
    provider.will(calls(before), says("Done."), calls(again))
    assert (chat.regenerate(chat.ask()).turn.status == "waiting") == asks


def test_a_payment_in_an_imported_conversation_counts(chat, provider, ledger):
    asked = {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": "refund", "arguments": "{}"}}],
    }
    log = [
        {"role": "user", "content": "Refund it"},
        asked,
        {"role": "tool", "tool_call_id": "1", "content": "paid"},
    ]
    (conversation,) = import_file(chat.user, io.BytesIO(json.dumps(log).encode()))
    provider.will(calls(ledger.refund()))
    turn = actions.branch(chat.user, conversation.head, chat.question("Refund it"))
    assert chat.run(turn).turn.status == "waiting" and ledger.paid == []


def test_the_demo_offers_real_tools_to_admins_and_ask_only(chat, offline, admin, ledger):
    offline.tools = ["refund"]
    offline.save()
    people = (chat.user, admin, User(username=ASK_ACCOUNT))
    assert ["refund" in toolbox.offered(offline, person) for person in people] == [False, True, True]
    name, arguments = ledger.refund(9999)
    chat.ask(f"{name} {json.dumps(arguments)}", assistant=offline)
    assert ledger.paid == [] and "get_time" in toolbox.offered(offline, chat.user)


def test_the_demo_is_hidden_from_others_while_there_is_a_model(user, admin, assistant, offline, as_user):
    def can_use(account):
        form = {"text": "Hi", "assistant": offline.pk, "key": uuid.uuid4().hex}
        is_listed = "Offline demo" in as_user(account).get("/").text
        return is_listed, as_user(account).post(f"/c/{uuid.uuid4()}/send/", form).status_code

    assert (can_use(user), can_use(admin)) == ((False, 409), (True, 200))
    assistant.archive()
    assert can_use(user) == (True, 200)


def test_retry_neither_offers_nor_runs_a_tool_that_was_taken_away(chat, provider, assistant, ledger):
    provider.will(refuses("No."), calls(ledger.refund()))
    failed = chat.ask().turn
    offer_only(assistant, "ping")
    assistant.refresh_from_db()
    assert chat.retry(failed).calls[0].status == "failed" and ledger.paid == []
    assert [tool["function"]["name"] for tool in provider.requests[-1]["tools"]] == ["ping"]


CHANGES = {
    "the tool is taken away": lambda chat: offer_only(chat.assistant, "ping"),
    "the assistant is archived": lambda chat: chat.assistant.archive(),
    "the assistant is hidden": lambda chat: Assistant.objects.update(is_active=False),
    "the user is deactivated": lambda chat: User.objects.update(is_active=False),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_approved_call_does_not_run_if_meanwhile(chat, provider, gate, change):
    provider.will(calls(("guarded", gate.arguments)))
    turn = actions.decide(chat.user, chat.ask().calls[0].pk, True)
    CHANGES[change](chat)
    assert chat.run(turn).calls[0].status in ("failed", "cancelled") and gate.runs == 0


@pytest.mark.parametrize("change", CHANGES)
def test_a_call_being_written_does_not_run_if_meanwhile(chat, provider, ledger, change):
    changed = threading.Event()
    provider.will([changed, *calls(ledger.refund())])
    running = chat.start(chat.send())
    eventually(lambda: provider.requests)
    CHANGES[change](chat)
    changed.set()
    assert running.result().turn.is_finished and ledger.paid == []


@pytest.mark.parametrize("action", ["stop", "delete"])
def test_a_call_does_not_run_after_a_stop_that_its_worker_has_not_heard_of(
    chat, provider, ledger, monkeypatch, action
):
    monkeypatch.setattr(worker, "HEARTBEAT_SECONDS", 60)
    stopped = threading.Event()
    provider.will([stopped, *calls(ledger.refund())])
    running = chat.start(turn := chat.send())
    eventually(lambda: provider.requests)
    actions.stop(chat.user, turn.pk) if action == "stop" else actions.delete(chat.user, chat.pk)
    stopped.set()
    assert running.result().calls[0].failure == "not_allowed" and ledger.paid == []


def test_a_call_cut_by_a_crash_is_not_repeated_if_its_tool_was_taken_away(chat, provider, assistant, gate):
    provider.will(calls(("guarded", gate.arguments)))
    turn = chat.ask().turn
    ToolCall.objects.update(name="hold_safely", status="running")
    Turn.objects.update(status="running", lease_until=leases.new_lease())
    expire_leases()
    offer_only(assistant, "ping")
    assert chat.run(turn).calls[0].failure == "not_allowed" and gate.runs == 0


def test_a_queued_call_is_ruled_on_when_its_turn_comes(chat, provider, assistant, gate, ledger, settings):
    settings.MAX_PARALLEL_CALLS = 1
    provider.will(calls(("hold", gate.arguments), ledger.refund(), ("ping", {})))
    running = chat.start(chat.send())
    gate.wait_for_runs()
    assert list(ToolCall.objects.order_by("pk").values_list("status", flat=True)) == [
        "running",
        "queued",
        "queued",
    ]
    offer_only(assistant, "ping")
    gate.open()
    assert [call.status for call in running.result().calls] == ["succeeded", "failed", "succeeded"]
    assert ledger.paid == []


def test_stop_says_that_a_queued_call_did_not_run(chat, provider, gate, settings):
    settings.MAX_PARALLEL_CALLS = 1
    provider.will(calls(*[("hold", gate.arguments)] * 2))
    running = chat.start(turn := chat.send())
    gate.wait_for_runs()
    actions.stop(chat.user, turn.pk)
    assert [call.status for call in running.result().calls] == ["interrupted", "cancelled"]


def test_a_first_message_sent_again_from_a_reloaded_page_asks_once(chat, stranger):
    turn = chat.send(key="same")
    chat.pk = uuid.uuid4()
    assert chat.send(key="same") == turn and Turn.objects.count() == 1
    assert actions.send(stranger, uuid.uuid4(), chat.question("Hi", key="same")) != turn
