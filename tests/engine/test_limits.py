"""Each limit at its value, and just past it."""

import threading
import uuid

import pytest

from conversations import actions
from conversations.models import Conversation
from tests.support.provider import calls, delta


def test_message_length(chat):
    with pytest.raises(actions.Refused, match="TRACECHAT_MAX_MESSAGE_CHARS"):
        chat.send("北" * 100_001)
    assert not Conversation.objects.exists()
    assert len(chat.ask("北" * 100_000).question) == 100_000


def test_rounds_per_turn(chat, provider):
    provider.will(*[calls(("ping", {}))] * 19)
    assert chat.ask().turn.status == "done"
    provider.will(*[calls(("ping", {}))] * 20)
    turn = chat.ask().turn
    assert "TRACECHAT_MAX_ROUNDS" in turn.error and len(provider.requests) == 40
    assert chat.run(actions.retry(chat.user, turn.pk)).answer == "OK."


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


def test_a_file_past_the_limit_is_left_out_and_the_model_told(chat, provider, settings):
    settings.MAX_RESULT_BYTES = 40
    provider.will(calls(("rich", {"label": "x"})))
    assert [file["name"] for file in chat.ask().calls[0].extras["files"]] == ["page.html", "a.svg"]
    assert "too large" in provider.requests[1]["messages"][-1]["content"]


def test_provider_silence_ignores_keep_alives(chat, provider, settings):
    settings.PROVIDER_SILENCE_SECONDS = 0.4
    provider.will([delta(content="So far"), *[": ping\n\n", delta(), 0.05] * 1000, threading.Event()])
    trace = chat.ask()
    assert (trace.turn.cause, trace.answer, len(provider.requests)) == ("silent", "So far", 1)


def test_running_turns_per_user(user, stranger, assistant):
    def send(account):
        return actions.send(account, uuid.uuid4(), actions.Question("Hi", assistant))

    turns = [send(user) for _ in range(5)]
    with pytest.raises(actions.Refused, match="TRACECHAT_MAX_TURNS_PER_USER"):
        send(user)
    assert Conversation.objects.count() == 5 and send(stranger)
    actions.stop(user, turns[0].pk)
    assert send(user)
