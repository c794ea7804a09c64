"""Each limit at its value, and just past it."""

import threading
import uuid

import pytest

from conversations import actions
from conversations.models import Conversation, ToolCall
from conversations.refusals import Refused
from tests.support.provider import calls, delta, says


def test_message_length(chat):
    with pytest.raises(Refused, match="TRACECHAT_MAX_MESSAGE_CHARS"):
        chat.send("北" * 100_001)
    assert not Conversation.objects.exists()
    assert len(chat.ask("北" * 100_000).question) == 100_000


def test_rounds_per_turn(chat, provider):
    provider.will(*[calls(("ping", {}))] * 19)
    assert chat.ask().turn.status == "done"
    provider.will(*[calls(("ping", {}))] * 20)
    turn = chat.ask().turn
    assert "TRACECHAT_MAX_ROUNDS" in turn.error and len(provider.requests) == 40
    assert chat.retry(turn).answer == "OK."


def test_calls_per_round(chat, provider):
    provider.will(calls(*[("ping", {})] * 65))
    made = chat.ask().calls
    assert [call.status for call in made] == ["succeeded"] * 64 + ["failed"]
    assert "TRACECHAT_MAX_CALLS_PER_ROUND" in made[-1].output


def test_tool_time(chat, provider, gate, settings):
    settings.TOOL_SECONDS = 0.1
    provider.will(calls(("hold", gate.arguments)))
    assert chat.ask().calls[0].failure == "timeout"


def test_result_sizes(chat, provider):
    sizes = (50_000, 50_010, 10_000_000, 10_000_010)
    provider.will(calls(*(("awkward", {"kind": "long", "size": size}) for size in sizes)))
    made = chat.ask().calls
    assert ["[Cut" in call.output for call in made] == [False, False, False, True]
    sent = [message["content"] for message in provider.requests[1]["messages"][3:]]
    assert ["[Cut" in text for text in sent] == [False, True, True, True] and max(map(len, sent)) < 50_100


def test_a_file_past_the_limit_is_left_out_and_everyone_told(chat, provider, settings, as_user):
    settings.MAX_RESULT_BYTES = 40
    provider.will(calls(("rich", {"label": "x"})))
    assert [file["name"] for file in chat.ask().calls[0].extras["files"]] == ["page.html", "a.svg"]
    assert "too large" in provider.requests[1]["messages"][-1]["content"]
    page = as_user(chat.user).get(f"/c/{chat.pk}/").text
    assert all(part in page for part in ("data-incomplete", "Not kept: x.png", "was too large to keep"))
    assert "x.png" in ToolCall.objects.get().summary


def test_reply_length(chat, provider, settings):
    settings.MAX_REPLY_CHARS = 100
    provider.will(says("x" * 100), [delta(content="x" * 60), delta(reasoning="x" * 41), threading.Event()])
    assert chat.ask().turn.status == "done"
    trace = chat.ask()
    assert (trace.turn.cause, trace.answer) == (
        "too_long",
        "x" * 60,
    ) and "MAX_REPLY_CHARS" in trace.turn.error


def test_messages_a_minute(chat, as_user, stranger, settings):
    settings.MAX_MESSAGES_PER_MINUTE = 2

    def send(account):
        form = {"text": "Hi", "assistant": chat.assistant.pk, "key": uuid.uuid4().hex}
        return as_user(account).post(f"/c/{uuid.uuid4()}/send/", form)

    replies = [send(account) for account in (chat.user, chat.user, chat.user, stranger)]
    assert [reply.status_code for reply in replies] == [200, 200, 409, 200]
    assert "TRACECHAT_MAX_MESSAGES_PER_MINUTE" in replies[2].text


def test_provider_silence_ignores_keep_alives(chat, provider, settings):
    settings.PROVIDER_SILENCE_SECONDS = 0.4
    provider.will([delta(content="So far"), *[": ping\n\n", delta(), 0.05] * 1000, threading.Event()])
    trace = chat.ask()
    assert (trace.turn.cause, trace.answer, len(provider.requests)) == ("silent", "So far", 1)


def test_running_turns_per_user(user, stranger, assistant):
    def send(account):
        return actions.send(account, uuid.uuid4(), actions.Question("Hi", assistant))

    turns = [send(user) for _ in range(5)]
    with pytest.raises(Refused, match="TRACECHAT_MAX_TURNS_PER_USER"):
        send(user)
    assert Conversation.objects.count() == 5 and send(stranger)
    actions.stop(user, turns[0].pk)
    assert send(user)
