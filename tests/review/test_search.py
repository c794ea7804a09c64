import csv
import io
from urllib.parse import urlencode

import pytest

from conversations.models import Conversation
from tests.support.log import listed, log


def test_conditions_on_arguments(console, user):
    large = log(user, arguments='{"amount": 89900, "city": "\\u4e0a\\u6d77", "date": "2024-05-20"}')
    small = log(user, arguments='{"amount":"45.50","city":"上海市","date":"2024-06-01"}')
    nested = log(user, arguments='{"payments": [{"amount": 5}, {"amount": 600}], "city": "Zürich"}')
    python = log(user, arguments="{'amount': -3, 'zip': '00123', 'rush': True}")
    log(user, arguments='{"total_amount": 900, "amount": "a lot"', output='{"amount": 900}')
    quoted = log(user, arguments='{"sql": "WHERE amount > 500"}')
    expected = {
        "amount > 500": [nested, large],
        "amount>=89,900": [large],
        "amount ＜ 0": [python],
        "amount = 45.5": [small],
        "amount = 600": [nested],
        "amount < .5": [python],
        "city = 上海": [large],
        "city != 上海": [nested, small],
        "city = zürich": [nested],
        "city = 上.": [],
        "date < 2024-06-01": [large],
        "zip = 00123": [python],
        "rush = true": [python],
        "amount > 10 and city = 上海市": [small],
        "nothing > 0": [],
        '"amount > 500"': [quoted],
    }
    assert {text: listed(console, urlencode({"q": text})) for text in expected} == expected


def test_a_condition_takes_a_value_whole_and_exactly(console, user):
    texas = log(user, arguments='{"city": "Paris, Texas", "fee": "1,200", "id": 1234567890123456789}')
    france = log(user, arguments='{"city": "Paris", "fee": 1,"id": 1234567890123456700}')
    islands = log(user, arguments='{"country": "Trinidad and Tobago"}')
    expected = {
        "country = Trinidad and Tobago": [islands],
        "city = Paris": [france],
        "city != Paris": [texas],
        "fee < 500": [france],
        "fee > 500": [texas],
        "id = 1234567890123456789": [texas],
    }
    assert {text: listed(console, urlencode({"q": text})) for text in expected} == expected


@pytest.mark.parametrize(
    "text", ["from.city = 上海", "amount > 500元", "amount > $500", "amount > 5 or amount < 1"]
)
def test_a_condition_that_would_be_misread_is_refused(console, text):
    assert "Write a condition as" in console.get("/review/", {"q": text}).text


def test_search_ignores_case_beyond_ascii_in_the_log_and_the_sidebar(console, as_user, user):
    written = log(user, output="ÉCOLE Москва")
    escaped = log(user, arguments='{"city": "\\u041c\\u043e\\u0441\\u043a\\u0432\\u0430"}')
    assert listed(console, "q=école") == [written]
    assert listed(console, "q=МОСКВА") == [escaped, written]
    Conversation.objects.create(owner=user, title="Über die Straße")
    assert "Über die" in as_user(user).get("/c/?q=üBER").text


def test_csv_shows_chinese_that_the_model_escaped(console, user):
    log(user, arguments='{"city": "\\u5317\\u4eac"}', output='["\\u6674", "\\\\u6674"]')
    text = console.get("/review/export/csv/").getvalue().decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["arguments"], row["output"]) == ('{"city": "北京"}', '["晴", "\\\\u6674"]')
