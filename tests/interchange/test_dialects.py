"""Each program's log of one exchange reads as the same trace."""

import io
import json

import pytest
from django.utils import translation

from conversations.interchange.importing import import_file
from conversations.models import Round, ToolCall, Trace, Turn
from conversations.refusals import Refused

CITY = {"city": "Oslo"}
SCHEMA = {"type": "object"}
ASKS = {"role": "user", "content": "Time?"}
NOON = {"role": "assistant", "content": "Noon."}
TOLD = {"role": "tool", "tool_call_id": "c1", "content": "12:00"}
LANGCHAINS = {"name": "get_time", "args": CITY, "id": "c1"}
OPENAIS = {"id": "c1", "function": {"name": "get_time", "arguments": json.dumps(CITY)}}
ITEMS = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Time?"}]},
    {"type": "reasoning", "summary": [], "encrypted_content": "x"},
    {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "c1",
        "name": "get_time",
        "arguments": json.dumps(CITY),
    },
    {"type": "function_call_output", "call_id": "c1", "output": [{"type": "input_text", "text": "12:00"}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Noon."}]},
]


def calling(*calls):
    return {"role": "assistant", "tool_calls": list(calls)}


def with_parts(call, result, result_role="user"):
    return [ASKS, {"role": "assistant", "content": [call]}, {"role": result_role, "content": [result]}, NOON]


DIALECTS = {
    "args": [ASKS, calling(LANGCHAINS), TOLD, NOON],
    "LangChain's dicts": [
        {"type": "human", "data": {"content": "Time?"}},
        {"type": "ai", "data": {"content": "", "tool_calls": [LANGCHAINS], "additional_kwargs": {"tool_calls": [OPENAIS]}}},
        {"lc": 1, "type": "constructor", "id": ["langchain", "ToolMessage"], "kwargs": {"content": "12:00", "tool_call_id": "c1"}},
        {"type": "ai", "content": "Noon."},
    ],
    "Anthropic": with_parts(
        {"type": "tool_use", "id": "c1", "name": "get_time", "input": CITY},
        {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "12:00"}]},
    ),
    "Bedrock": with_parts(
        {"toolUse": {"toolUseId": "c1", "name": "get_time", "input": CITY}},
        {"toolResult": {"toolUseId": "c1", "content": [{"text": "12:00"}]}},
    ),
    "Vercel": with_parts(
        {"type": "tool-call", "toolCallId": "c1", "toolName": "get_time", "input": CITY},
        {"type": "tool-result", "toolCallId": "c1", "toolName": "get_time", "output": {"type": "text", "value": "12:00"}},
        result_role="tool",
    ),
    "Gemini": {"contents": [
        {"parts": [{"text": "Time?"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "get_time", "args": CITY}, "thoughtSignature": "x"}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "get_time", "response": "12:00"}}]},
        {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": "Noon."}]},
    ]},
    "Ollama": [ASKS, calling({"function": {"name": "get_time", "arguments": CITY}}), {"role": "tool", "tool_name": "get_time", "content": "12:00"}, NOON],
    "parts with content": [
        {"role": "user", "content": "", "parts": [{"type": "text", "content": "Time?"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "get_time", "arguments": CITY}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "12:00"}]},
        {"role": "assistant", "content": "", "refusal": "Noon."},
    ],
    "a response as text": {"messages": [ASKS, calling(OPENAIS), TOLD], "response": json.dumps({"content": "Noon."})},
    "Responses items": ITEMS,
    "a Responses request and its reply": {"input": ITEMS[:-1], "output": ITEMS[-1:]},
    "a request and its completion": {"request": {"messages": [ASKS, calling(OPENAIS), TOLD]}, "response": {"choices": [{"message": NOON}]}},
    "null text, and tags": [ASKS, calling(OPENAIS), TOLD, NOON | {"content": [{"type": "text", "text": None}, {"type": "text", "text": "<think>Hm</think>Noon."}]}],
}  # fmt: skip


def imported(user, *lines):
    return import_file(user, io.BytesIO("\n".join(map(json.dumps, lines)).encode()))


@pytest.mark.parametrize("log", DIALECTS.values(), ids=DIALECTS)
def test_each_dialect(user, log):
    imported(user, log)
    trace = Trace.of(Turn.objects.get())
    assert (trace.question, [trace.said(round_).text for round_ in trace.rounds]) == ("Time?", ["", "Noon."])
    assert [(c.name, json.loads(c.arguments), c.status, c.output) for c in trace.calls] == [
        ("get_time", CITY, "succeeded", "12:00")
    ]


def test_items_on_lines_of_their_own_with_parallel_and_hosted_calls(user):
    search = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "Oslo"}}
    other = {"call_id": "c2"}
    imported(
        user,
        *ITEMS[:3],
        ITEMS[2] | other,
        ITEMS[3] | other | {"output": "second"},
        ITEMS[3],
        search,
        ITEMS[4],
    )
    trace = Trace.of(Turn.objects.get())
    assert [[call.output for call in trace.calls_of(each)] for each in trace.rounds] == [
        ["12:00", "second"],
        ['{"status": "completed"}'],
    ]
    assert trace.is_final(trace.rounds[-1]) and {call.origin for call in trace.calls} == {"import"}


@pytest.mark.parametrize(
    "records",
    [
        [{"type": "flight", "no": "CA123"}],
        [{"type": "text", "text": "Hi", "author": "a"}],
        [{"type": "file", "file": "a.txt"}],
        [{"type": "document", "id": "7", "source": "a.pdf"}],
        [],
    ],
)
def test_records_with_a_type_are_not_taken_for_parts(user, records):
    imported(user, [ASKS, calling(OPENAIS), TOLD | {"content": records}])
    assert json.loads(ToolCall.objects.get().output) == records


def test_results_without_ids_are_matched_by_name_and_errors_stay_errors(user):
    results = [
        {"role": "tool", "name": "b", "content": "of b", "status": "error"},
        {"role": "tool", "name": "a", "content": "of a"},
    ]
    imported(user, [ASKS, calling({"name": "a"}, {"name": "b"}), *results])
    assert list(ToolCall.objects.order_by("name").values_list("output", "status")) == [
        ("of a", "succeeded"),
        ("of b", "failed"),
    ]


@pytest.mark.parametrize(
    "offered",
    [
        {"functions": [{"name": "f", "parameters": SCHEMA}], "instructions": "Be brief."},
        {
            "tools": json.dumps([{"name": "f", "input_schema": SCHEMA}]),
            "system": [{"type": "text", "text": "Be brief."}],
        },
        {
            "tools": [{"functionDeclarations": [{"name": "f", "parameters": SCHEMA}]}],
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
        },
        {
            "toolConfig": {"tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": SCHEMA}}}]},
            "system": [{"text": "Be brief."}],
        },
    ],
)
def test_the_tools_and_the_prompt_are_kept(user, offered):
    imported(user, {"messages": [ASKS, NOON]} | offered)
    round_ = Round.objects.get()
    assert (round_.tools.value, round_.prompt.value) == (
        [{"type": "function", "name": "f", "parameters": SCHEMA}],
        "Be brief.",
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([ASKS, NOON, ASKS, {"content": "Hi"}], "Line 4: “role” is missing"),
        ([{"content": "Hi"}, NOON], "Line 1: “role” is missing"),
        ([ASKS, calling({"name": "f", "payload": CITY})], "Line 2: a call has “payload”"),
        ([ASKS, NOON | {"toolInvocations": [{}]}], "Line 2: the calls in “toolInvocations”"),
        (
            [ASKS, {"role": "assistant", "parts": [{"type": "tool-weather"}]}],
            "Line 2: a part of the type “tool-weather”",
        ),
        ([ASKS, {"type": "item_reference", "id": "x"}], "Line 2: an item of the type “item_reference”"),
        (
            [ASKS, calling({"name": "a"}), {"role": "tool", "name": "b", "content": ""}],
            "Line 3: this result answers no call",
        ),
        ([{"instruction": "Translate", "input": "Hi", "output": "Hej"}], "Alpaca"),
        ([{"messages": [ASKS], "response": {"answer": "Noon."}}], "the response beside its messages"),
        ([[{"title": "A chat", "mapping": {}}]], "ChatGPT"),
        ([{"conversations": [{"from": "human", "value": "Hi"}]}], "ShareGPT"),
        ([{"type": "user", "parentUuid": None, "message": ASKS}], "Claude Code"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_by_name(user, lines, message):
    with pytest.raises(Refused, match=message):
        imported(user, *lines)


def test_a_refusal_is_in_the_readers_language(user):
    with translation.override("zh-hans"), pytest.raises(Refused, match=r"第 2 行.*缺少"):
        imported(user, ASKS, {"content": "Hi"})


@pytest.mark.parametrize("ending", [[], [calling(OPENAIS), TOLD]])
def test_a_log_that_ends_before_the_answer_was_not_stopped(user, as_user, ending):
    (conversation,) = imported(user, [ASKS, *ending])
    for page in ("", "replay/", "export.md"):
        assert "Stopped" not in as_user(user).get(conversation.get_absolute_url() + page).text
    assert "has no answer here" in as_user(user).get(conversation.get_absolute_url()).text


@pytest.mark.parametrize("key", ["callId", "id"])
def test_results_of_one_tool_in_another_order_find_their_calls(user, key):
    results = [{"role": "tool", key: name, "content": name} for name in "ba"]
    imported(user, [ASKS, calling(*({"name": "f", key: name} for name in "ab")), *results])
    assert set(ToolCall.objects.values_list("provider_id", "output")) == {("a", "a"), ("b", "b")}


def answered_by(part):
    return [calling(OPENAIS), {"role": "tool", "content": [part]}]


@pytest.mark.parametrize(
    ("messages", "status"),
    [
        ([{"type": "mcp_call", "name": "f", "arguments": "{}", "error": "boom"}], "failed"),
        (answered_by({"type": "tool_result", "tool_use_id": "c1", "content": "boom", "is_error": True}), "failed"),
        (answered_by({"functionResponse": {"name": "get_time", "response": {"error": "boom"}}}), "failed"),
        (answered_by({"type": "tool-result", "toolCallId": "c1", "output": {"type": "execution-denied"}}), "denied"),
        (
            [{"role": "assistant", "content": [
                {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
                {"type": "web_search_tool_result", "tool_use_id": "s", "content": {"type": "web_search_tool_result_error"}},
            ]}],
            "failed",
        ),
    ],
)  # fmt: skip
def test_a_call_that_did_not_succeed_gets_no_tick(user, messages, status):
    imported(user, [ASKS, *messages])
    assert ToolCall.objects.get().status == status
