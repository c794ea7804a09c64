import json
import os
import re
from pathlib import Path

import pytest
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

from conversations import transcript
from conversations.inspector import requests
from conversations.llm.request import Endpoint
from conversations.models import Assistant, Attachment, Provider, Trace
from conversations.providers.assistant_form import HOSTED_TOOLS
from tests.support.provider import refuses
from tests.support.site import needs

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEALED"}
SEARCH = {
    "type": "web_search_call",
    "id": "ws_1",
    "status": "completed",
    "action": {"type": "search", "query": "北京"},
}


def function(name, **arguments):
    return {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": name,
        "arguments": json.dumps(arguments),
    }


def message(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}


def responds(*items, **response):
    events = []
    for index, item in enumerate(items):
        TypeAdapter(ResponseOutputItem).validate_python(item)
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        for part in item.get("content", []):
            events.append(
                {"type": "response.output_text.delta", "output_index": index, "delta": part["text"]}
            )
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return [
        *events,
        {
            "type": "response.completed",
            "response": {"usage": {"input_tokens": 5, "output_tokens": 2}} | response,
        },
    ]


@pytest.fixture
def assistant(assistant):
    Provider.objects.filter(pk=assistant.provider_id).update(api="responses")
    return assistant


def test_reasoning_goes_back_in_its_place(chat, provider):
    provider.will(responds(THOUGHT, function("echo", text="A")), responds(message("Done.")))
    trace = chat.ask(tool_choice="echo")
    assert (trace.answer, trace.usage) == ("Done.", (10, 4))
    assert provider.requests[0]["tool_choice"] == {"type": "function", "name": "echo"}
    assert provider.requests[0]["include"] == ["reasoning.encrypted_content"]
    output = {"type": "function_call_output", "call_id": "call_1", "output": "A"}
    assert provider.requests[1]["input"][1:] == [THOUGHT, function("echo", text="A"), output]


def test_a_hosted_tool_is_traced_and_not_run(chat, provider, assistant):
    assistant.hosted_tools = [{"type": "web_search"}]
    assistant.save()
    provider.will(responds(SEARCH, message("Found.")))
    trace = chat.ask()
    assert [(c.name, c.origin, c.status, c.arguments) for c in trace.calls] == [
        ("web_search", "provider", "succeeded", '{"query": "北京"}')
    ]
    assert trace.turn.status == "done" and [request["tools"][-1] for request in provider.requests] == [
        {"type": "web_search"}
    ]


def test_a_custom_tool_takes_free_text(chat, provider):
    custom = {"type": "custom_tool_call", "call_id": "call_1", "name": "run_sql", "input": "SELECT 1"}
    provider.will(responds(custom), responds(message("One.")))
    chat.ask()
    assert provider.requests[1]["input"][-1] == {
        "type": "custom_tool_call_output",
        "call_id": "call_1",
        "output": "ran SELECT 1",
    }


def test_the_model_sees_a_tools_image(chat, provider):
    provider.will(responds(function("rich", label="x")), responds(message("A pixel.")))
    chat.ask()
    _, image = provider.requests[1]["input"][-1]["output"]
    assert image["image_url"].startswith("data:image/png;base64,iVBOR")


def test_only_the_newest_images_that_fit_are_sent_and_requests_rebuild_as_sent(chat, provider, monkeypatch):
    monkeypatch.setattr(transcript, "MAX_IMAGE_BYTES", 100)
    provider.will(*[responds(function("rich", label="x"))] * 2, responds(message("Pixels.")))
    trace = Trace.of(chat.ask().turn)
    outputs = [item["output"] for item in provider.requests[2]["input"] if "output" in item]
    assert ["input_image" in str(output) for output in outputs] == [False, True]
    assert [requests.body_of(round_, trace) for round_ in trace.rounds] == provider.requests


def test_a_model_without_reasoning_is_asked_again_without_it(chat, provider):
    provider.will(refuses("Encrypted content is not supported with this model."), responds(message("Hi")))
    assert chat.ask().answer == "Hi" and "include" not in provider.requests[1]


@pytest.mark.parametrize(
    "reply",
    [
        responds(message("So far"), status="failed", error={"message": "server_error"}),
        responds(message("So far"), incomplete_details={"reason": "content_filter"}),
        responds(message("So far"))[:-1],
    ],
)
def test_an_unfinished_response_fails_and_keeps_its_text(chat, provider, reply):
    provider.will(reply)
    trace = chat.ask()
    assert (trace.turn.status, trace.answer) == ("failed", "So far")


def test_openais_own_endpoint_defaults_to_responses(settings):
    settings.OPENAI_API_KEY = "key"
    assert Provider(kind="environment").endpoint().api == "responses"
    assert Assistant().model_id == "gpt-6-luna"
    settings.OPENAI_BASE_URL = "http://127.0.0.1:1/v1"
    assert Provider(kind="environment").endpoint().api == "chat"
    settings.OPENAI_BASE_URL = "https://example.org/v1/responses"
    assert Provider(kind="environment").endpoint() == Endpoint("https://example.org/v1", "responses", "key")


@pytest.mark.external
@pytest.mark.parametrize(
    ("name", "status", "called", "text"),
    [
        ("openai-reasoning-encrypted-content", "done", ["calculator"] * 3, "570"),
        ("openai-web-search-tool", "done", ["web_search"] * 6, "Petco"),
        ("openai-custom-tool", "done", ["write_sql"], "Done."),
        ("openai-error", "failed", [], "quota"),
    ],
)
def test_recorded_streams(chat, provider, name, status, called, text):
    folder = Path(needs(os.environ.get("TEST_RECORDINGS"), "Set TEST_RECORDINGS: see docs/contributing.md"))
    for line in filter(None, (folder / f"{name}.jsonl").read_text().splitlines()):
        if (event := json.loads(line))["type"] == "response.created":
            provider.will([])
        provider.replies[-1].append(event)
    provider.will(responds(message("Done.")))
    trace = chat.ask()
    assert (trace.turn.status, [call.name for call in trace.calls]) == (status, called)
    assert text in trace.answer + trace.turn.error
    provider.replies[:] = [responds(message("Next."))]
    assert chat.ask().answer == "Next."


def test_a_refused_image_falls_back_to_its_stand_in(chat, provider):
    provider.will(
        responds(function("rich", label="x")), refuses("Invalid image data"), responds(message("Fine."))
    )
    assert chat.ask().answer == "Fine." and "x.png" in provider.requests[2]["input"][-1]["output"]


def test_calls_under_one_index_are_all_kept(chat, provider):
    events = responds(function("echo", text="A"), function("ping") | {"id": "fc_2", "call_id": "call_2"})
    provider.will([event | {"output_index": 0} for event in events], responds(message("Done.")))
    assert [call.output for call in chat.ask().calls] == ["A", "pong"]


def interpreter(container, *outputs):
    fields = {"id": f"ci_{container}", "status": "completed", "code": "print(42)", "outputs": list(outputs)}
    return {"type": "code_interpreter_call", "container_id": container, **fields}


@pytest.mark.parametrize(
    "failure",
    [
        [{"type": "error", "code": "rate_limit_exceeded", "message": "Please try again in 20ms."}],
        [{"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oops."}}}],
        [
            {"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "Thinking"},
            {"type": "error", "error": {"type": "server_error", "message": "Oops."}},
        ],
    ],
)
def test_a_passing_fault_inside_the_stream_is_tried_again(chat, provider, failure):
    provider.will(failure, responds(message("Hi")))
    trace = chat.ask()
    assert (trace.answer, [round_.cause for round_ in trace.rounds]) == ("Hi", ["busy", ""])


def test_an_expired_container_is_left_out_from_then_on(chat, provider):
    provider.will(responds(THOUGHT, interpreter("cntr_old"), message("42")))
    provider.will(refuses("Container is expired."), responds(interpreter("cntr_new"), message("43")))
    provider.will(responds(message("44")))
    traces = [chat.ask() for _ in range(3)]
    assert [trace.answer for trace in traces] == ["42", "43", "44"]
    assert [re.findall(r"'(cntr_\w+|SEALED|42)'", str(request)) for request in provider.requests[1:]] == [
        ["SEALED", "cntr_old", "42"],
        ["42"],
        ["42", "cntr_new"],
    ]
    rebuilt = [requests.body_of(round_, trace) for trace in traces for round_ in trace.rounds]
    assert rebuilt == provider.requests


def test_hosted_tools_show_their_sources_outputs_and_citations(chat, provider, assistant, as_user):
    assistant.hosted_tools = list(HOSTED_TOOLS.values())
    assistant.save()
    search = SEARCH | {
        "action": SEARCH["action"] | {"sources": [{"type": "url", "url": "https://example.org/a"}]}
    }
    ran = interpreter(
        "c", {"type": "logs", "logs": "42"}, {"type": "image", "url": "data:image/png;base64,AAAA"}
    )
    answer = message("See the table.")
    cited = {"type": "file_citation", "file_id": "f", "filename": "prices.pdf", "index": 3}
    answer["content"][0]["annotations"] = [cited, cited]
    provider.will(responds(search, ran, answer))
    trace = chat.ask()
    assert provider.requests[0]["include"][:2] == [
        "web_search_call.action.sources",
        "code_interpreter_call.outputs",
    ]
    assert "example.org/a" in trace.calls[0].output and '"logs": "42"' in trace.calls[1].output
    assert [(file.name, bytes(file.data)) for file in Attachment.objects.all()] == [
        ("image-1.png", b"\0\0\0")
    ]
    for page in ("", "replay/"):
        assert as_user(chat.user).get(f"/c/{chat.pk}/{page}").text.count("prices.pdf") == 1


@pytest.mark.parametrize(
    "refusal",
    [
        "Your organization must be verified to generate reasoning summaries.",
        "Unsupported parameter: 'reasoning' is not supported with this model.",
    ],
)
def test_a_summary_of_the_reasoning_is_asked_for_until_it_is_refused(chat, provider, refusal):
    provider.will(refuses(refusal), *[responds(message("Hi"))] * 2)
    assert chat.ask().answer == chat.ask().answer == "Hi"
    assert [request.get("reasoning") for request in provider.requests] == [{"summary": "auto"}, None, None]


def test_options_written_for_chat_completions_work_too(chat, provider, assistant):
    Assistant.objects.update(options={"max_tokens": 50, "reasoning_effort": "low"})
    provider.will(responds(message("Hi")))
    chat.ask()
    (sent,) = provider.requests
    assert (sent["max_output_tokens"], sent["reasoning"]) == (50, {"summary": "auto", "effort": "low"})
    assert not sent.keys() & {"max_tokens", "reasoning_effort"}


@pytest.mark.parametrize(
    ("pause_at", "thinking", "status"), [(1, 20, "done"), (1, 1.6, "failed"), (3, 20, "failed")]
)
def test_thinking_may_be_silent_for_longer_than_an_answer(
    chat, provider, settings, pause_at, thinking, status
):
    settings.PROVIDER_SILENCE_SECONDS = 1.5  # the first event must come within this, on a busy host too
    settings.PROVIDER_THINKING_SECONDS = thinking
    events = responds(THOUGHT, message("Hi"))
    provider.will([*events[:pause_at], 3.0, *events[pause_at:]])
    assert chat.ask().turn.status == status
