import re

import pytest
from django.core import serializers

from conversations.models import Assistant, Message, Provider, Round, Snapshot, ToolCall, Turn
from conversations.presenters.turn import TurnPresenter
from conversations.sharing import frozen
from tests.conftest import KEY
from tests.support.provider import DONE, DROP, Status, calls, delta, finish, piece, refuses, says, usage

SO_FAR = delta(content="So far")
FATAL = {
    "an error event": ([SO_FAR, piece(0, "a", "ping", "{}"), {"error": {"message": "overloaded"}}], "overloaded", "So far"),
    "an error after the finish": ([SO_FAR, finish(), {"error": "too late"}], "too late", "So far"),
    "an error field": (['error: {"message": "no slot"}\n\n', DONE], "no slot", ""),
    "an error event without JSON": (["event: error\ndata: it broke\n\n"], "it broke", ""),
    "a cut connection": ([SO_FAR, 0.3, DROP], "payload", "So far"),
    "an early close": ([SO_FAR], "closed before", "So far"),
    "a malformed event": ([SO_FAR, 'data: {"choi\n\n', finish()], "Malformed", "So far"),
    "an unreadable event": ([{"choices": "none"}], "Unreadable", ""),
    "an unknown finish reason": ([SO_FAR, finish("sensitive")], "sensitive", "So far"),
    "an empty answer": ([delta(content=" \n"), finish()], "empty", " \n"),
    "only reasoning": ([delta(reasoning_content="Hm"), finish("length")], "token limit", ""),
    "JSON in place of a stream": (Status(200, {"error": "Unexpected endpoint"}), "Unexpected endpoint", ""),
    "an error in a list": (Status(400, [{"error": {"message": "not enabled"}}]), "not enabled", ""),
    "a nested error": (Status(422, {"message": {"detail": [{"msg": "bad field"}]}}), "bad field", ""),
    "a bad key": (refuses("Incorrect API key", 401), "Incorrect API key", ""),
    "no credit": (refuses("insufficient_quota", 429), "quota", ""),
    "a long wait": (refuses("come back later", 429, Retry_After=3600), "come back later", ""),
}  # fmt: skip


@pytest.mark.parametrize(("reply", "error", "text"), FATAL.values(), ids=FATAL)
def test_a_fault_fails_its_turn_and_not_the_next(chat, provider, reply, error, text):
    provider.will(reply)
    trace = chat.ask()
    assert (trace.turn.status, trace.answer, trace.calls, len(provider.requests)) == ("failed", text, [], 1)
    assert error in trace.turn.error
    assert chat.ask().answer == "OK."


HI = delta(content="Hi")
HARMLESS = {
    "keep-alives": [
        ": wait\n\n",
        "event: ping\n\n",
        "data:\n\n",
        "data: ping\n\n",
        "retry: 5\n\n",
        *says("Hi"),
    ],
    "usage and no finish reason": [HI, usage(1, 1)],
    "DONE and no finish reason": [HI, DONE],
    "no DONE": [HI, finish("STOP")],
    "a cut after the finish": [HI, finish(), 0.2, DROP],
    "an event on two lines": ['data: {"choices":\ndata: [{"delta": {"content": "Hi"}}]}\n\n', finish()],
    "a whole completion": Status(200, {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}),
}


@pytest.mark.parametrize("reply", HARMLESS.values(), ids=HARMLESS)
def test_an_oddity_is_no_fault(chat, provider, reply):
    provider.will(reply)
    trace = chat.ask()
    assert (trace.turn.status, trace.answer) == ("done", "Hi")


def test_a_busy_provider_is_tried_again_and_each_attempt_is_kept(chat, provider):
    provider.will(
        calls(("ping", {})), Status(503, "<html>busy</html>"), refuses("slow down", 429, Retry_After=0.3)
    )
    trace = chat.ask()
    assert [r.error for r in trace.rounds] == ["", "HTTP 503: busy", "HTTP 429: slow down", ""]
    assert (trace.rounds[3].started_at - trace.rounds[2].finished_at).total_seconds() >= 0.3
    assert len(trace.calls) == 1


def test_the_demo_never_stands_in_for_an_unreachable_provider(chat, provider):
    provider.shutdown()
    provider.server_close()
    trace = chat.ask("Time in Paris?")
    assert (trace.turn.cause, len(trace.rounds), trace.answer) == ("unreachable", 3, "")


def test_a_refused_option_is_dropped_and_remembered(chat, provider):
    provider.will(Status(422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs"}]}))
    assert chat.ask().answer == chat.ask().answer == "OK."
    assert ["stream_options" in request for request in provider.requests] == [True, False, False]


def test_refused_forcing_steps_down_and_the_trace_says_so(chat, provider):
    provider.will(refuses("Invalid tool_choice type"), refuses("not supported while thinking"))
    notes = list(TurnPresenter(chat.ask(tool_choice="ping")).notes)
    assert [request.get("tool_choice") for request in provider.requests][1:] == ["required", None]
    assert [len(request["tools"]) for request in provider.requests] == [1, 1, 1]
    assert "refused the tool choice" in notes[0] and "did not follow" in notes[1]


def test_a_custom_tool_is_native_or_else_a_function(chat, provider):
    provider.will(
        [
            delta(tool_calls=[{"index": 0, "id": "a", "custom": {"name": "run_sql", "input": "SELECT 1"}}]),
            DONE,
        ]
    )
    assert chat.ask().calls[0].output == "ran SELECT 1"
    assert provider.requests[1]["messages"][2]["tool_calls"][0]["custom"] == {
        "name": "run_sql",
        "input": "SELECT 1",
    }
    provider.will(refuses("unknown variant `custom`"), calls(("run_sql", {"input": "SELECT 2"})))
    assert chat.ask().calls[0].output == "ran SELECT 2"
    assert '"custom"' not in str(provider.requests[-1]).replace("'", '"')


@pytest.mark.parametrize(
    ("message", "sent"),
    [
        ("The reasoning_content in the thinking mode must be passed back", "'reasoning_content': ''"),
        ("Function call is missing a thought_signature", "skip_thought_signature_validator"),
        ("invalid message content type: <nil>", "'content': ''"),
        ("Function tools with reasoning_effort are not supported", "'reasoning_effort': 'none'"),
    ],
)
def test_what_a_provider_demands_is_supplied(chat, provider, message, sent):
    provider.will(calls(("ping", {})), refuses(message))
    assert chat.ask().answer == "OK."
    assert [sent in str(request) for request in provider.requests] == [False, False, True]


def test_private_fields_go_back_only_to_the_model_that_made_them(chat, provider, assistant):
    signed = piece(0, "functions.ping:0", "ping", "{}", extra_content={"signature": "SIGNED"})
    provider.will([delta(reasoning_content="THOUGHT"), signed, DONE])
    chat.ask()
    chat.ask(assistant=Assistant.objects.create(name="Other", provider=assistant.provider, model="other"))
    chat.ask()
    for private in ("THOUGHT", "SIGNED", "functions.ping:0"):
        assert [private in str(request) for request in provider.requests] == [False, True, False, True]


def test_an_overflow_leaves_out_the_oldest_whole_turns(chat, provider):
    for text in "abcd":
        provider.will(calls(("echo", {"text": text})))
        chat.ask(text)
    provider.will(*[refuses("This model's maximum context length is 8192 tokens")] * 2)
    assert "first 3 turns" in next(TurnPresenter(chat.ask("e")).notes)
    chat.ask("f")
    asked = [
        "".join(m["content"] for m in r["messages"] if m["role"] == "user") for r in provider.requests[-4:]
    ]
    assert asked == ["abcde", "cde", "de", "def"]


def test_an_echoed_key_is_stored_nowhere(chat, provider, caplog):
    provider.will(
        [delta(reasoning_content=KEY), piece(0, KEY, KEY, KEY), DONE],
        says(KEY[:9], 0.1, KEY[9:]),
        refuses(f"Incorrect API key: {KEY}", 401),
    )
    assert chat.ask().answer == "sk-[redacted]" and "[redacted]" in chat.ask().turn.error
    rows = [
        row for table in (Provider, Turn, Message, Round, ToolCall, Snapshot) for row in table.objects.all()
    ]
    assert KEY not in serializers.serialize("json", rows) + caplog.text
    assert provider.keys[0] == f"Bearer {KEY}"


def test_a_provider_without_a_key_is_not_sent_the_environments(chat, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    Provider.objects.update(encrypted_key="")
    chat.ask()
    assert provider.keys == ["Bearer no-key"]


def test_an_overflow_that_trimming_did_not_cure_costs_no_history(chat, provider):
    chat.ask("first")
    provider.will(*[refuses("max_tokens must be less than the context_window")] * 2)
    assert chat.ask().turn.status == "failed"
    chat.ask()
    assert provider.requests[-1]["messages"][1]["content"] == "first"


def test_a_refused_schema_moves_to_the_prompt_of_its_own_assistant_only(chat, provider, assistant):
    typed = Assistant.objects.create(
        name="Typed", provider=assistant.provider, model=assistant.model, answer_schema='{"type": "integer"}'
    )
    provider.will(refuses("response_format is unavailable"), says("7"))
    assert chat.ask(assistant=typed).turn.status == chat.ask().turn.status == "done"
    assert ["schema" in request["messages"][0]["content"] for request in provider.requests] == [
        False,
        True,
        False,
    ]


def test_reasoning_in_tags_is_not_shared_and_goes_back_only_beside_calls(chat, provider):
    provider.will(
        [delta(content="<think>FIRST</think>"), *calls(("ping", {}))], says("<think>SECOND</think>", "Hi")
    )
    trace = chat.ask()
    assert trace.said(trace.rounds[-1]) == ("Hi", "SECOND")
    assert not re.search("FIRST|SECOND", str(frozen.freeze([trace.turn.pk], with_outputs=True)))
    chat.ask()
    said = [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "assistant"]
    assert said == ["<think>FIRST</think>", "Hi"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}, "credit"),
        ({"code": 401, "msg": "token expired", "success": False}, "key"),
        ({"error": {"message": "Something of its own"}}, "refused"),
        ({"error": "Unexpected endpoint or method."}, "not_found"),
        ("<html>Welcome</html>", "not_found"),
    ],
)
def test_an_error_with_the_status_200_is_blamed_on_the_address_only_if_it_is_about_it(
    chat, provider, body, cause
):
    provider.will(Status(200, body))
    assert chat.ask().turn.cause == cause


def test_an_unknown_model_names_its_setting_and_what_there_is(chat, provider, settings):
    listed = [{"id": "llama3"}, {"id": "gpt-6-luna", "shutdown_date": "2020-01-01"}, {"id": "gpt-6"}]
    provider.listing = Status(200, {"data": listed})
    provider.will(*[refuses("No such model", 404)] * 2)
    assert "“vendor/scripted” comes from the Model field of the assistant “Tester”" in chat.ask().turn.error
    settings.OPENAI_BASE_URL = provider.url
    error = chat.ask(assistant=Assistant.objects.get(name="Default")).turn.error
    assert error.endswith("OPENAI_MODEL. It was shut down on 2020-01-01. The server offers: gpt-6, llama3.")


@pytest.mark.parametrize(
    ("ending", "path"),
    [
        ("/chat/completions", "/v1/chat/completions"),
        ("/chat/completions?api-version=1", "/v1/chat/completions?api-version=1"),
    ],
)
def test_the_environments_address_may_be_a_whole_one(chat, provider, settings, ending, path):
    settings.OPENAI_BASE_URL = provider.url + ending
    assert chat.ask(assistant=Assistant.objects.get(name="Default")).answer == "OK."
    assert provider.paths == [path]


@pytest.mark.parametrize("status", [400, 500])
def test_limits_that_no_grammar_can_hold_move_to_the_description_and_are_still_checked(
    chat, provider, status
):
    provider.will(refuses("JSON schema conversion failed: Pattern must start with '^'", status))
    provider.will(calls(("find_order", {"pattern": "nothing"})))
    assert chat.ask(tools=["find_order"]).calls[0].failure == "bad_arguments"
    assert provider.requests[1]["tools"][0]["function"]["parameters"]["properties"] == {
        "pattern": {"type": "string", "description": r"(pattern: \d{4})"}
    }


def test_a_refused_schema_is_sent_in_its_simplest_form_and_calls_still_fit(chat, provider):
    provider.will(refuses("GenerateContentRequest.tools[0].function_declarations[0].parameters: invalid"))
    provider.will(calls(("tag_order", {"size": "2", "tags": '{"a": 1}'})))
    assert chat.ask(tools=["tag_order"]).calls[0].output == '[2, {"a": 1}]'
    assert provider.requests[1]["tools"][0]["function"]["parameters"]["properties"] == {
        "size": {"type": "integer", "description": "(enum: [1, 2])"},
        "tags": {"type": "string", "description": "(a JSON object, as text)"},
    }
    chat.ask(tools=["tag_order"])
    chat.ask(tools=["tag_order", "ping"])
    assert ["as text" in str(request["tools"]) for request in provider.requests[-2:]] == [True, False]


def test_a_model_without_a_system_role_gets_its_prompt_in_the_first_message(chat, provider):
    provider.will(refuses("Unsupported value: 'messages[0].role' does not support 'system' with this model."))
    assert chat.ask("Hi").answer == "OK."
    assert provider.requests[1]["messages"] == [
        {"role": "user", "content": f"{chat.assistant.system_prompt}\n\nHi"}
    ]


def test_a_model_without_tools_says_so_and_answers_once_they_are_off(chat, provider):
    refusal = refuses("library/gemma3:latest does not support tools")
    provider.will(refusal, refusal)
    assert chat.ask(tools=["ping"]).turn.cause == "no_tools"
    assert (
        chat.ask(tools=["ping"], tool_choice="none").answer == "OK." and "tools" not in provider.requests[-1]
    )
