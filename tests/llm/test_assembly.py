import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.llm import think_tags
from conversations.llm.chat_reply import ChatReply
from conversations.llm.sse import EventReader
from conversations.llm.text import REDACTED, StreamedText
from tests.support.provider import delta, finish, piece, usage

A = '{"text": "A"}'
B = '{"text": "B"}'
TWO = [("echo", A), ("echo", B)]
ONE = [("echo", A)]
DIALECTS = {
    "interleaved": ([piece(0, "a", "echo"), piece(1, "b", "echo", B[:4]), piece(0, arguments=A), piece(1, arguments=B[4:])], TWO),
    "no index": ([piece(None, "a", "echo", A), piece(None, "b", "echo", B[:4]), piece(arguments=B[4:])], TWO),
    "no index, interleaved by id": ([piece(None, "a", "echo"), piece(None, "b", "echo", B), piece(id="a", arguments=A)], TWO),
    "no index and no id": ([piece(name="echo", arguments=A), piece(name="echo", arguments=B)], TWO),
    "no index and no id, two tools": ([piece(name="echo", arguments=A), piece(name="ping")], [*ONE, ("ping", "")]),
    "index always 0": ([piece(0, "a", "echo", A), piece(0, "b", "echo", B)], TWO),
    "index from 7": ([piece(7, "a", "echo", A)], ONE),
    "index moves under one id": ([piece(0, "a", "echo"), piece(1, "a", arguments=A)], ONE),
    "one id for two calls": ([piece(0, "a", "echo", A), piece(1, "a", "echo", B)], TWO),
    "a fresh id on each piece": ([piece(0, "a", "echo"), piece(0, "b", arguments=A[:4]), piece(0, "c", arguments=A[4:])], ONE),
    "empty id and name later": ([piece(0, "a", "echo"), piece(0, "", "", A)], ONE),
    "name repeated": ([piece(0, "a", "echo", A[:4]), piece(0, None, "echo", A[4:])], ONE),
    "name in pieces": ([piece(0, "a", "ec"), piece(0, None, "ho"), piece(0, arguments=A)], ONE),
    "name last": ([piece(0, "a", None, A), piece(0, None, "echo")], ONE),
    "arguments as an object": ([piece(0, "a", "echo", {"text": "A"})], ONE),
    "objects run together": ([piece(0, "a", "echo", A + B)], TWO),
    "arguments sent twice": ([piece(0, "a", "echo", A), piece(0, "a", "echo", A)], ONE),
    "arguments sent again as an object": ([piece(0, "a", "echo", '{"text":"A"}'), piece(0, arguments={"text": "A"})], ONE),
    "a fresh id and the name on each piece": ([piece(0, "a", "echo"), piece(0, "b", "echo", A[:4]), piece(0, "c", "echo", A[4:])], ONE),
    "one index and id, no arguments first": ([piece(0, "a", "ping"), piece(0, "a", "echo", A)], [("ping", ""), *ONE]),
    "the same tool twice without arguments": ([piece(0, "a", "ping"), piece(0, "b", "ping")], [("ping", "")] * 2),
    "an index only on later pieces": ([piece(None, "a", "echo", A[:4]), piece(0, arguments=A[4:])], ONE),
    "the whole message again at the end": ([piece(0, "a", "ping"), {"choices": [{"message": piece(0, "b", "ping")["choices"][0]["delta"]}]}], [("ping", "")]),
    "an empty object first": ([piece(0, "a", "echo", "{}"), piece(0, arguments=A)], ONE),
    "a piece that looks whole": ([piece(0, "a", "echo", '{"text": "'), piece(0, arguments="{}"), piece(0, arguments='"}')], [("echo", '{"text": "{}"}')]),
    "the old function_call field": ([delta(function_call={"name": "echo", "arguments": A})], ONE),
}  # fmt: skip


def assembled(events):
    reply = ChatReply()
    reply.tool_names = ["echo", "ping"]
    for event in [*events, finish()]:
        reply.feed(event)
    reply.finish()
    return reply


def calls_of(reply):
    return [(call.name, call.arguments.read(final=True)) for call in reply.calls]


@pytest.mark.parametrize(("events", "expected"), DIALECTS.values(), ids=DIALECTS)
def test_each_dialect_gives_the_calls_that_were_meant(events, expected):
    assert calls_of(assembled(events)) == expected


def test_signed_reasoning_is_merged_into_whole_blocks():
    def detail(**fields):
        return delta(
            reasoning=fields.get("text"), reasoning_details=[{"type": "reasoning.text", "index": 0, **fields}]
        )

    reply = assembled([detail(text="Th"), detail(text="ink"), detail(signature="S"), delta(content="Hi")])
    assert reply.reasoning.read() == "Think"
    assert reply.private == {
        "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Think", "signature": "S"}]
    }


def test_content_may_be_a_list_or_a_refusal():
    thinking = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]
    reply = assembled([delta(content=thinking), {"choices": [{"delta": None}]}, delta(refusal="No.")])
    assert (reply.reasoning.read(), reply.text.read()) == ("Hm", "No.")


@pytest.mark.parametrize("last", [usage(7, 3), {"x_groq": usage(7, 3)}, {"choices": [usage(7, 3)]}])
def test_the_last_usage_wins_wherever_it_is(last):
    reply = assembled([delta(content="Hi"), usage(7, 1), last])
    assert (reply.input_tokens, reply.output_tokens) == (7, 3)


def cut(data, sequence):
    points = data.draw(st.lists(st.integers(0, len(sequence)), max_size=8))
    return [sequence[a:b] for a, b in pairwise([0, *sorted(points), len(sequence)])]


def in_utf16_pieces(data, text):
    """As a JavaScript server cuts text, even between the halves of an emoji."""
    raw = text.encode("utf-16-le")
    units = "".join(chr(int.from_bytes(raw[n : n + 2], "little")) for n in range(0, len(raw), 2))
    return cut(data, units)


texts = st.text('ab 北京😀{}"\\\n\r\u2028:', max_size=20)


@given(st.data(), texts, texts, st.lists(texts, min_size=1, max_size=3), st.sampled_from(["\n", "\r\n"]))
def test_any_cutting_of_a_reply_assembles_to_the_same_message(data, text, reasoning, values, newline):
    expected = [
        (f"tool_{n}", json.dumps({"text": value}, ensure_ascii=False)) for n, value in enumerate(values)
    ]
    lanes = [
        [piece(n, arguments=part) for part in in_utf16_pieces(data, raw)]
        for n, (_, raw) in enumerate(expected)
    ]
    lanes.append([delta(content=part) for part in in_utf16_pieces(data, text)])
    lanes.append([delta(reasoning_content=part) for part in in_utf16_pieces(data, reasoning)])
    order = data.draw(st.permutations([n for n, lane in enumerate(lanes) for _ in lane]))
    events = [
        *(piece(n, f"id{n}", name) for n, (name, _) in enumerate(expected)),
        *(lanes[n].pop(0) for n in order),
    ]
    escaped = (json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace") for event in events)
    stream = b"".join(b": ping\n\ndata: %s\n\n" % event for event in escaped).replace(b"\n", newline.encode())

    reader = EventReader()
    reply = ChatReply()
    for chunk in cut(data, stream):
        for event in reader.feed(chunk):
            reply.feed(event)
        draft = reply.draft()
        assert text.startswith(draft["text"]) and reasoning.startswith(draft["reasoning"])
    reply.feed(finish())
    reply.finish()
    assert (reply.text.read(final=True), reply.reasoning.read(final=True), calls_of(reply)) == (
        text,
        reasoning,
        expected,
    )


@given(st.data(), st.lists(st.sampled_from(["sk-secret-1", "sk-", "s", " "]), max_size=6).map("".join))
def test_a_key_never_shows_however_it_is_cut(data, text):
    streamed = StreamedText("sk-secret-1")
    expected = text.replace("sk-secret-1", "sk-" + REDACTED)
    for part in cut(data, text):
        streamed.add(part)
        assert expected.startswith(streamed.read())
    assert streamed.read(final=True) == expected


@given(st.sampled_from(list(think_tags.TAGS.items())), st.integers(1, 12))
def test_reasoning_between_tags_never_shows_as_text(tags, step):
    content = f"\n{tags[0]}\nIs 1 < 2? </th{tags[1]}\n\nYes: <think> is a tag."
    reply = ChatReply()
    for start in range(0, len(content), step):
        reply.feed(delta(content=content[start : start + step]))
        assert "Yes: <think> is a tag.".startswith(reply.text.read())
    reply.feed(finish())
    reply.finish()
    assert (reply.text.read(final=True), reply.reasoning.read(final=True)) == (
        "Yes: <think> is a tag.",
        "Is 1 < 2? </th",
    )


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        ("The template opened it.\n</think>\n\nHi", "Hi", "The template opened it."),
        ("<think>\n\n</think>\n\nHi", "Hi", ""),
        ("<think>One. </think>\n<think>Not `</think>` yet.</think>Hi", "Hi", "One. Not `</think>` yet."),
        ("End it with:\n\n</think>\n\nand go on.", "End it with:\n\n</think>\n\nand go on.", ""),
        ("<th", "<th", ""),
        ("[1] is a note", "[1] is a note", ""),
        ("Close it so:\n```\n</think>\n```", "Close it so:\n```\n</think>\n```", ""),
    ],
)
def test_odd_tags(content, text, reasoning):
    reply = assembled([delta(content=character) for character in content])
    assert (reply.text.read(final=True), reply.reasoning.read(final=True)) == (text, reasoning)


@pytest.mark.parametrize(
    ("counts", "output"),
    [
        ({"total_tokens": 200, "completion_tokens_details": {"reasoning_tokens": 90}}, 100),
        ({"total_tokens": 200, "prompt_tokens_details": {"cached_tokens": 40}}, 100),
        ({"total_tokens": 110, "completion_tokens_details": {"reasoning_tokens": 8}}, 10),
        ({"total_tokens": 600, "cache_read_input_tokens": 490}, 10),
        ({}, 10),
    ],
    ids=["xAI", "Gemini", "OpenAI", "cached input apart", "no total"],
)
def test_reasoning_counts_as_output_once(counts, output):
    usage = {"prompt_tokens": 100, "completion_tokens": 10} | counts
    assert assembled([delta(content="Hi"), {"usage": usage}]).output_tokens == output
