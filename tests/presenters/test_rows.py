"""What a call's row says: its title, its arguments in brief, and its outcome in words."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.models import ToolCall
from conversations.presenters import briefs
from conversations.presenters.call import CallPresenter
from conversations.presenters.titles import title_of
from conversations.record import results
from tests.support.provider import calls
from tools import Result
from tools.execution import Outcome

WORDS = st.text("ab北 _", max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(WORDS, inner, max_size=5),
)


def outcome_of(value, arguments="{}"):
    return outcome_of_text(json.dumps(value), arguments)


def outcome_of_text(text, arguments="{}", failure=None, summary=""):
    outcome = Outcome(text, failure, extras=Result(None, summary=summary))
    return briefs.of_outcome(results.finish(ToolCall(arguments=arguments), outcome).call)


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("refund", "Pay back"),
        ("get_time", "Local time"),
        ("get_user_details", "Get user details"),
        ("listOpenOrders", "List open orders"),
        ("run_sql", "Run SQL"),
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
        ('{"filter": "{\\"city\\": \\"Paris\\"}"}', "Paris"),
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


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[2024-05-01] Order shipped", "[2024-05-01] Order shipped"),
        ("[1] Smith 2020" + " " * 9000, "[1] Smith 2020"),
        ('{"id": 1}\n{"id": 2}\n{"id": 3}\n', "3 rows"),
        ('[\n{"id": 1},\n{"id": 2}\n]', "2 rows"),
        ('Result: {"id": 5, "tags": ["a"]}', "Result, id 5, 1 tag"),
        ("Use {braces} here", "Use {braces} here"),
        ('{"columns": ["a", "b"], "rows": [[1, 2], [3, 4]]}', "2 rows"),
        ("x" * 201, "x" * 200 + "…"),
        ("[(1, 'a'), (2, 'b')]", "2 items"),
        (repr([{"a": 1}] * 1000), "1,000 rows"),
        (repr([{"a": 1}] * 3000), "30,000 characters"),
        (json.dumps([{"a": 1}] * 30_000), "20,000+ rows"),
        ('{"mean": NaN, "addresses": [1], "matches": [1]}', "1 address, 1 match"),
    ],
    ids=lambda text: text[:20],
)
def test_text_stays_text_and_other_data_is_counted(text, words):
    assert outcome_of_text(text) == words


@pytest.mark.parametrize("output", ["3", '"ok"', '{"a": 1}'])
def test_a_tools_own_summary_stays_even_if_it_looks_like_data(output):
    assert outcome_of_text(output, summary="[2024-05-01] 3 orders") == "[2024-05-01] 3 orders"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Expected a list, got {}", "Expected a list, got {}"),
        ("[404] Order not found", "[404] Order not found"),
        ('{"errors": [{"message": "Card declined"}]}', "Card declined"),
        ('{"detail": [{"loc": ["body"], "msg": "Field required"}]}', "Field required"),
        ('{"name": "refund", "status": "failed", "state": "closed", "error": "No card"}', "No card"),
        ('HTTP 402: {"error": {"code": "x", "message": "No funds"}}', "HTTP 402: No funds"),
    ],
)
def test_an_error_keeps_its_message(text, words):
    assert outcome_of_text(text, failure="tool_error") == words


@given(st.text("[]{}\"',:1a\n ", max_size=12), st.sampled_from([None, "tool_error"]))
def test_any_text_has_a_row(text, failure):
    assert isinstance(briefs.of_arguments(text) + outcome_of_text(text, failure=failure), str)
    assert bool(outcome_of_text(f"{text}word", failure=failure))


@given(st.lists(VALUES) | st.dictionaries(WORDS, VALUES))
def test_a_row_never_shows_json(value):
    assert not set(outcome_of(value) + briefs.of_arguments(json.dumps({"a": value}))) & set('{}[]"')


def test_the_tools_summary_or_its_error_comes_first_and_a_long_result_is_counted_whole(chat, provider):
    rows = [{"city": "北京", "sold": n} for n in range(3000)]
    failing = ("fail", {"how": "expected", "message": "No such order"})
    chart = ("draw", {"labels": ["Q1"], "values": [1]})
    provider.will(calls(("rich", {"label": "Sunny"}), failing, ("give", {"value": rows}), chart))
    chat.ask()
    outcomes = [CallPresenter(call).outcome for call in ToolCall.previews().order_by("pk")]
    assert outcomes == ["Sunny", "No such order", "3,000 rows", "a chart of figure"]
