import json
import shlex
import subprocess
from dataclasses import replace

from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import toolbox, transcript
from conversations.inspector import requests
from conversations.llm import chat_request, responses_request
from conversations.llm.request import Entry, Request
from conversations.models import Conversation, Message, Round, Snapshot, ToolCall, Trace, Turn
from tests.support import strict
from tests.support.provider import calls, refuses
from tests.support.site import needs, program

texts = st.sampled_from(["", " ", "Hi", "北京", "a\0b", "\ud83d"])
saved_calls = st.fixed_dictionaries(
    {
        "provider_id": st.sampled_from(["", "a", "a", "functions.f:0"]),
        "name": st.sampled_from(["", "echo", "a.b<|c|>", "工具", "x" * 100]),
        "arguments": st.sampled_from(
            ["", "{}", '{"a": ', "[1]", "null", '"{\\"a\\": 1}"', '{"a": NaN}', "{'a': 1}"]
        ),
        "freeform": st.booleans(),
        "origin": st.sampled_from(["model", "provider", "import"]),
        "answer": st.none() | texts,
    }
)
saved_rounds = st.none() | st.tuples(
    texts, st.sampled_from(["mine", "other"]), st.lists(saved_calls, max_size=3)
)


@settings(max_examples=60)
@given(st.lists(st.lists(saved_rounds, max_size=3), max_size=3))
def test_any_saved_history_gives_a_request_that_strict_providers_accept(user, history):
    with transaction.atomic():
        path = save(user, history)
        turns = transcript.closed_turns(path, {"author": "mine", "api": "responses"})
        transaction.set_rollback(True)
    request = Request(
        "model", [*(entry for turn in turns for entry in turn), Entry("user", "Next")], "Be brief."
    )
    strict.check_chat(chat_request.body(request))
    strict.check_responses(responses_request.body(request))


def save(user, history):
    conversation = Conversation.objects.create(owner=user)
    snapshot = Snapshot.of("")
    path = []
    snapshot.save()
    for rounds in history:
        turn = Turn.objects.create(conversation=conversation, status="stopped", submit_key=len(path))
        path.append(turn.pk)

        def say(role, content, turn=turn, **fields):
            return Message.objects.create(
                turn=turn, position=turn.messages.count(), role=role, content=content, **fields
            )

        say("user", "Question")
        for text, author, made in filter(None, rounds):
            message = say("assistant", text, author=author)
            round_ = Round.objects.create(
                turn=turn, message=message, message_count=1, prompt=snapshot, tools=snapshot, options=snapshot
            )
            for call in made:
                fields = {name: value for name, value in call.items() if name != "answer"}
                result = None if call["answer"] is None else say("tool", call["answer"])
                ToolCall.objects.create(turn=turn, round=round_, user=user, result=result, **fields)
    return path


def test_rebuilt_requests_equal_what_was_received_even_after_edits(chat, provider, assistant, monkeypatch):
    assistant.options = {"temperature": 0.5}
    assistant.save()
    provider.will(
        refuses("stream_options"), calls(("echo", {"text": "北京"}), ("nothing", {})), refuses("busy", 503)
    )
    chat.ask("one", tool_choice="required")
    provider.will(refuses("context length exceeded"))
    chat.ask("two")

    assistant.system_prompt = "Changed."
    assistant.model = "another"
    assistant.options = {}
    assistant.save()
    tools = toolbox.registry().tools
    monkeypatch.setitem(tools, "echo", replace(tools["echo"], description="Changed."))
    chat.ask("three")

    traces = [Trace.of(turn) for turn in Turn.objects.order_by("pk")]
    assert [
        requests.body_of(round_, trace) for trace in traces for round_ in trace.rounds
    ] == provider.requests
    assert len(provider.requests) == 7


def test_the_curl_command_sends_the_same_request(chat, provider):
    needs(program("curl"), "Install curl")
    trace = Trace.of(chat.ask("it's $(echo text) `too`\nJSON\n" + shlex.quote("北京")).turn)
    subprocess.run(
        ["sh"], input=requests.as_curl(trace.rounds[0], trace).encode(), env={"API_KEY": "mine"}, check=True
    )
    assert (
        json.dumps(provider.requests[1]) == json.dumps(provider.requests[0])
        and provider.keys[1] == "Bearer mine"
    )
