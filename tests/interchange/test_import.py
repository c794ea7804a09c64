import io
import json
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import actions
from conversations.interchange.importing import import_file
from conversations.interchange.openai_export import as_openai
from conversations.models import Conversation, Round, ToolCall, Turn, transactions
from conversations.refusals import Refused
from tests.support import strict
from tests.support.provider import calls


def call(name, arguments, id="a"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


REPRS = [
    {"role": "system", "content": "请使用工具"},
    {"role": "user", "content": "成都有哪些公园？"},
    {"role": "assistant", "content": None, "tool_calls": [call("find_parks", "{'city':'成都','open':True}")]},
    {"role": "tool", "tool_call_id": "a", "content": "{'parks': [{'name': '人民公园', 'fee': None}]}"},
]


def imported(user, value):
    return import_file(user, io.BytesIO(value if isinstance(value, bytes) else json.dumps(value).encode()))


def test_python_reprs_show_as_data_and_the_chat_carries_on(chat, provider, user, as_user):
    (conversation,) = imported(user, REPRS)
    page = as_user(user).get(conversation.get_absolute_url()).text
    assert (
        all(text in page for text in ("<dd>成都</dd>", "<td>人民公园</td>", "Imported"))
        and " ms<" not in page
    )
    made = ToolCall.objects.get()
    round_ = Round.objects.get()
    assert (made.origin, made.duration_ms, round_.started_at, round_.prompt.value) == (
        "import",
        None,
        None,
        "请使用工具",
    )
    chat.pk = conversation.pk
    assert chat.ask().answer == "OK."
    assert json.loads(provider.requests[0]["messages"][2]["tool_calls"][0]["function"]["arguments"]) == {
        "city": "成都",
        "open": True,
    }


def test_an_unanswered_call_is_never_run(chat, user, gate):
    chat.pk = imported(
        user, [REPRS[1], {"role": "assistant", "tool_calls": [call("hold", json.dumps(gate.arguments))]}]
    )[0].pk
    assert chat.ask().answer == "OK." and gate.runs == 0


def test_an_export_imports_as_itself(chat, provider, user, as_user):
    provider.will(calls(("echo", {"text": "北京"}), ("fail", {"how": "expected"})))
    chat.ask()
    chat.ask("Again")
    exported = as_user(user).get(f"/c/{chat.pk}/export.json").content
    assert as_openai(imported(user, exported)[0], with_private_prompt=False) == json.loads(exported)


ONE = json.dumps({"messages": REPRS}, ensure_ascii=False)


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (ONE.encode("utf-8-sig"), 1),
        (ONE.encode("utf-16"), 1),
        (f"{ONE}\r\n\r\n{ONE}\r\n".encode(), 2),
        (f"[{ONE},{ONE}]".encode(), 2),
        ("\n".join(map(json.dumps, REPRS)).encode(), 1),
    ],
    ids=["bom", "utf-16", "jsonl", "list", "message per line"],
)
def test_each_form_of_file(user, data, count):
    assert [conversation.title for conversation in imported(user, data)] == ["成都有哪些公园？"] * count


@pytest.mark.parametrize(
    ("second_line", "place"),
    [
        (b'{"messages": [}', "Line 2, column 15"),
        (b'{"messages": [{"role": "robot", "content": ""}]}', r"line 2, messages\[0\]: the role “robot”"),
        (b'[{"role": "user", "text": "Hi"}]', r"line 2, messages\[0\].*content"),
        (b'[{"role": "tool", "content": "x"}]', r"line 2, messages\[0\]: this result answers no call"),
        (b'{"messages": []}', "line 2: there is no user"),
        (b"7", "line 2: there is no list"),
        ("北京".encode("gbk"), "Line 2 is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (json.dumps([REPRS[1]] * 9997).encode(), "more than 10000 messages"),
        (b" " * 20_000_000, "TRACECHAT_MAX_IMPORT_BYTES"),
    ],
    ids=range(10),
)
def test_a_bad_file_names_the_place_and_imports_nothing(user, second_line, place):
    with pytest.raises(Refused, match=place):
        imported(user, ONE.encode() + b"\n" + second_line)
    assert not Conversation.objects.exists()


contents = st.sampled_from(
    [
        None,
        "",
        " ",
        "Hi",
        "a\0\ud83d",
        7,
        {"a": 1},
        "{'a': 0x" + "f" * 4000 + "}",
        [{"type": "text", "text": "Hi"}, {"type": "image_url"}],
    ]
)
messages = st.one_of(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["system", "user", "user", "assistant", "tool"]), "content": contents}
    ),
    st.fixed_dictionaries(
        {
            "role": st.just("assistant"),
            "tool_calls": st.lists(st.builds(call, st.sampled_from(["", "a.b"]), contents), max_size=2),
        }
    ),
)


@settings(max_examples=60)
@given(st.lists(messages, max_size=6))
def test_any_list_is_refused_or_can_be_carried_on(user, said):
    try:
        (conversation,) = imported(user, said)
    except Refused:
        return
    strict.check_chat(as_openai(conversation, with_private_prompt=True))


def test_one_message_past_the_limit_is_refused(user):
    with pytest.raises(Refused, match="more than 10000 messages"):
        imported(user, [{"role": "user", "content": "Hi"}] * 10_001)


def test_importing_again_adds_only_what_is_new_and_brings_back_what_was_deleted(user, stranger):
    (first,) = imported(user, REPRS)
    actions.delete(user, first.pk)
    again = imported(user, [{"messages": REPRS}, {"messages": REPRS[:2]}])
    assert again[0] == first and Conversation.of(user).count() == 2 and ToolCall.objects.count() == 1
    assert imported(stranger, REPRS) != [first]


def test_an_import_that_fails_half_way_leaves_nothing(user, monkeypatch):
    def run_out_of_space(rows):
        assert Turn.objects.exists() and not Conversation.of(user).exists()
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(transactions, "WORK_SECONDS", 0)
    monkeypatch.setattr(ToolCall.objects, "bulk_create", run_out_of_space)
    with pytest.raises(OperationalError):
        imported(user, REPRS)
    assert not (Conversation.objects.exists() or Turn.objects.exists())


def test_what_a_killed_import_left_is_replaced(user):
    imported(user, REPRS)
    Conversation.objects.update(head=None, deleted_at=timezone.now())
    with pytest.raises(Refused, match="being imported already"):
        imported(user, REPRS)
    Conversation.objects.update(updated_at=timezone.now() - timedelta(hours=1))
    assert imported(user, REPRS)[0].head and ToolCall.objects.count() == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"amount\n1\n2\n", "Line 1, column 1 is not valid JSON"), (b"[" + b"[]," * 1_000_001, "JSON values")],
    ids=["csv", "tiny values"],
)
def test_a_file_that_would_swell_in_memory_is_refused_unparsed(user, data, cause):
    with pytest.raises(Refused, match=cause):
        imported(user, data)


def test_importing_again_does_not_bring_back_what_was_said_since_and_deleted(chat, user):
    chat.pk = imported(user, REPRS)[0].pk
    chat.ask("A secret")
    actions.delete(user, chat.pk)
    (again,) = imported(user, REPRS)
    assert list(Conversation.of(user)) == [again] and again.turns.count() == 1
