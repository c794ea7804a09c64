import csv
import io
import json
import re

import pytest

from conversations.models import ToolCall
from conversations.review import reading
from tests.support.log import listed
from tests.support.marked import ORDER, answers, asks, imported, looks_up


@pytest.fixture
def refunded(user):
    steps = [looks_up(ORDER), looks_up(ORDER), looks_up("OK", {"amount": 89900}, "refund")]
    (trace,) = imported(
        user, asks("Refund it"), *steps, looks_up("?", "{", "refund"), answers("Done."), model="m1"
    )
    return trace


@pytest.fixture
def summed(user):
    (trace,) = imported(user, asks("Add it up"), looks_up(ORDER), answers("It is $989."), model="m2")
    return trace


def titles(console, query):
    return re.findall(
        r'<span class="clipped">([^<]*)<',
        console.get(f"/review/conversations/?{query}").text.partition('id="results"')[2],
    )


def test_calls_are_listed_by_flag_until_they_have_a_verdict(console, refunded):
    _, repeated, unsourced, invalid = (call.pk for call in refunded.calls)
    by_flag = {
        flag: listed(console, f"flag={flag}") for flag in ("unsourced", "repeated", "invalid", "other")
    }
    assert by_flag == {"unsourced": [unsourced], "repeated": [repeated], "invalid": [invalid], "other": []}
    console.post(f"/review/calls/{repeated}/verdict/", {"verdict": "good"})
    assert listed(console, "flag=any") == [invalid, unsourced, repeated]
    assert listed(console, "flag=any&verdict=none") == [invalid, unsourced]
    assert "In no message, file or earlier result: 89900" in console.get(f"/review/calls/{unsourced}/").text


def test_a_conversation_needs_a_look_until_its_flagged_calls_and_answers_have_verdicts(
    console, refunded, summed
):
    assert titles(console, "flag=any&verdict=none") == ["Add it up", "Refund it"]
    assert re.findall('muted">(\\$?\\d+)<', console.get("/review/conversations/?flag=any").text) == [
        "$989",
        "89900",
    ]
    assert titles(console, "flag=repeated") == titles(console, "flag=any&tool=refund") == ["Refund it"]
    console.post(f"/review/answers/{summed.turn.pk}/verdict/", {"verdict": "bad", "note": "Two trays"})
    assert titles(console, "flag=any&verdict=none") == ["Refund it"]
    assert titles(console, "verdict=bad") == ["Add it up"]
    assert "Two trays" in console.get(f"/review/conversations/{summed.turn.conversation_id}/").text
    ToolCall.objects.filter(flags__gt=0).update(verdict="good")
    assert titles(console, "flag=any&verdict=none") == []


def test_the_dashboard_gives_rates_of_the_calls_that_were_checked(console, refunded, summed):
    def rates(page, table):
        rows = page.context["flags"][table]
        return {row["name"]: [rate["percent"] for rate in (*row["rates"], row["answers"])] for row in rows}

    ToolCall.objects.filter(turn=summed.turn).update(flags=None)
    page = console.get("/review/dashboard/")
    assert rates(page, "tools") == {"refund": [50, 0, 50, None], "get_order": [0, 50, 0, None]}
    assert rates(page, "models") == {"m1": [25, 25, 25, 0], "m2": [None, None, None, 100]}
    assert "1 call was stored before there were flags" in page.text
    m1, m2 = page.context["flags"]["models"]
    assert listed(console, m1["rates"][0]["query"]) == [refunded.calls[2].pk]
    assert titles(console, m2["answers"]["query"]) == ["Add it up"]


def test_exports_carry_the_flags(console, refunded, summed):
    def exported(kind, query=""):
        return b"".join(console.get(f"/review/export/{kind}/?{query}").streaming_content).decode("utf-8-sig")

    expected = [[], ["repeated"], ["unsourced"], ["invalid"], []]
    assert [json.loads(line)["flags"] for line in exported("jsonl").splitlines()] == expected
    assert [row["flags"].split() for row in csv.DictReader(io.StringIO(exported("csv")))] == expected
    answer = {"turn": 1, "unsourced": ["$989"], "verdict": "", "verdict_note": ""}
    assert json.loads(exported("conversations", "flag=unsourced&model=m2"))["flagged_answers"] == [answer]


@pytest.mark.parametrize("latest", [1, 2, 3, 4])
def test_the_list_is_the_same_whether_or_not_the_latest_conversations_fill_it(
    console, user, monkeypatch, latest
):
    for title, answer in (("A", "$990"), ("B", "$991"), ("C", "$899"), ("D", "$992")):
        imported(user, asks(title), looks_up(ORDER), answers(answer))
    monkeypatch.setattr(reading, "ROWS_PER_PAGE", 1)
    monkeypatch.setattr(reading, "LATEST_CONVERSATIONS", latest)
    assert [titles(console, f"flag=any&page={page}") for page in (1, 2, 3, 4)] == [["D"], ["B"], ["A"], []]
