"""What a call's row says: its title, its arguments in brief, and its outcome in words."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.models import ToolCall
from conversations.presenters import briefs
from conversations.presenters.call import CallPresenter
from conversations.presenters.titles import title_of
from conversations.record import gist
from tests.support.provider import calls

WORDS = st.text("ab北 _", max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(WORDS, inner, max_size=5),
)


def outcome_of(value, arguments="{}"):
    extras = {"gist": gist.of(value, arguments)}
    return briefs.of_outcome(ToolCall(status="succeeded", summary='{"cut', extras=extras))


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("refund", "Pay back"),
        ("get_time", "Local time"),
        ("get_user_details", "Get user details"),
        ("listOpenOrders", "List open orders"),
        ("查询订单", "查询订单"),
        ("", "Unnamed tool"),
    ],
)
def test_a_title_is_the_tools_own_or_made_from_its_name(name, title):
    assert title_of(name) == title


@pytest.mark.parametrize(
    ("arguments", "brief"),
    [
        ('{"order_id": "A1013", "amount": 899}', "A1013, 899"),
        ('{"flights": [{"no": 1}, {"no": 2}], "insured": false, "note": null}', "2 flights, insured: no"),
        ('{"to": {"city": "\\u5317\\u4eac"}, "tags": ["a", "b"]}', "北京, a, b"),
        ("{'city': 'Paris'}", "Paris"),
        ("SELECT 1\nFROM t", "SELECT 1 FROM t"),
        ("{}", ""),
    ],
)
def test_arguments_in_brief(arguments, brief):
    assert briefs.of_arguments(arguments) == brief


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ([{"a": 1}] * 3, "3 rows"),
        ([[1, 2]] * 1200, "1,200 items"),
        ([], "0 rows"),
        (["JFK", "SEA"], "JFK, SEA"),
        ({"order_id": "A1013", "status": "delivered", "items": [{}, {}]}, "delivered, 2 items"),
        ({"order_id": "A1013", "amount": 899, "refund_id": "R1"}, "refund id R1, amount 899"),
        ({"data": {"name": {"first": "Mia", "last": "Li"}, "entries": [1]}}, "Mia Li, 1 entry"),
    ],
)
def test_an_outcome_in_words_leaves_out_what_only_echoes_an_argument(value, words):
    assert outcome_of(value, '{"order_id": "A1013"}') == words


@given(st.lists(VALUES) | st.dictionaries(WORDS, VALUES))
def test_a_row_never_shows_json(value):
    assert not set(outcome_of(value) + briefs.of_arguments(json.dumps({"a": value}))) & set('{}[]"')


def test_the_tools_summary_or_its_error_comes_first_and_a_long_result_is_counted_whole(chat, provider):
    rows = [{"city": "北京", "sold": n} for n in range(3000)]
    failing = ("fail", {"how": "expected", "message": "No such order"})
    provider.will(calls(("rich", {"label": "Sunny"}), failing, ("give", {"value": rows})))
    chat.ask()
    outcomes = [CallPresenter(call).outcome for call in ToolCall.previews().order_by("pk")]
    assert outcomes == ["Sunny", "No such order", "3,000 rows"]
