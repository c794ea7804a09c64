import html
import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.core.management import call_command
from django.utils import timezone

from conversations import actions
from conversations.models import Conversation, Price, Snapshot, ToolCall, Turn
from conversations.refusals import Refused
from tests.support.log import listed, log
from tests.support.provider import calls, refuses, says, usage


def test_each_filter(console, user, stranger, assistant):
    old = log(user, ago=timedelta(days=8), output="北京")
    escaped = log(
        user, "get_current_weather", arguments='{"location": "\\u5317\\u4eac"}', duration_ms=9000, model="m"
    )
    failed = log(
        stranger,
        "get_n_day_weather_forecast",
        status="failed",
        output="在北京市 100%",
        verdict="bad",
        assistant=assistant,
    )
    expected = {
        "": [failed, escaped],
        "q=北京": [failed, escaped],
        "q=北京&when=all": [failed, escaped, old],
        "q=%25": [failed],
        "tool=*weather*&status=failed": [failed],
        "tool=*WEATHER*": [failed, escaped],
        "tool=*nothing*": [],
        "user=nobody": [],
        "tool=get_current_weather": [escaped],
        "user=stranger": [failed],
        "assistant=Tester": [failed],
        "model=m": [escaped],
        "slower=9000": [escaped],
        "slower=9001": [],
        "verdict=none": [escaped],
        "verdict=bad": [failed],
        "status=nonsense": [],
        "q=%00": [],
        "since=0001-01-01T00:00": [],
    }
    assert {query: listed(console, query) for query in expected} == expected


def test_a_model_that_no_assistant_has_any_more_is_still_offered(console, user):
    for model in ("retired", "", "北京", "retired"):
        log(user, model=model)
    choices = (
        console.get("/review/?model=北京")
        .text.partition('<select name="model">')[2]
        .partition("</select>")[0]
    )
    assert re.findall(r'value="(.*?)"( selected)?', choices) == [
        ("", ""),
        ("retired", ""),
        ("北京", " selected"),
    ]


def test_yesterday_is_the_viewers(console, user):
    zone = ZoneInfo("Asia/Shanghai")
    midnight = datetime.combine(timezone.localdate(timezone=zone), time(), zone)
    offsets = [timedelta(days=1, seconds=1), timedelta(days=1), timedelta(seconds=1), timedelta()]
    ids = [log(user, created_at=midnight - offset) for offset in offsets]
    console.cookies["time_zone"] = "Asia/Shanghai"
    assert listed(console, "when=yesterday") == [ids[2], ids[1]]


def test_paging_skips_nothing_among_calls_of_the_same_moment(console, user):
    now = timezone.now()
    ids = [log(user, created_at=now) for _ in range(60)][::-1]
    assert listed(console, "") + listed(console, f"/review/rows/?after={ids[49]}") == ids


def test_the_dashboards_figures_are_right_and_link_to_their_calls(console, chat, provider, user):
    Price.objects.create(model="vendor/scripted", input=2, output=10)
    made = [("get_time", {"city": city}) for city in ("Narnia", "Gondor")]
    provider.will([usage(1000, 100), *calls(*made, ("nothing", {}))], says("No usage here."))
    chat.ask()
    for ms in range(1, 21):
        log(user, "timed", ago=timedelta(hours=ms * 7), duration_ms=ms)
    response = console.get("/review/dashboard/")
    page = response.context
    assert [tile.value for tile in page["tiles"]] == ["1", "23", "13.0%", "0 / 0", "≥ 0.0030 USD"]
    assert [ms for ms, _ in page["tools"][0]["percentiles"]] == [10, 19]
    assert [(g["error_group"][:16], g["count"]) for g in page["faults"]] == [("No such city: ….", 2)]
    assert [g["failure"] for g in page["mistakes"]] == ["unknown_tool"]
    (row,) = page["tokens"]["model"]
    assert (row["input"], row["unknown"], row["cost"], bool(row["is_partial"])) == (
        1000,
        1,
        Decimal("0.003"),
        True,
    )

    figures = re.findall(
        r'href="(/review/\?[^"]*)"(?: aria-label="[^"]*: |><b>|>\s*)(\d+)(?:"|\s*</| ×)', response.text
    )
    assert len(figures) > 20
    assert [len(listed(console, html.unescape(link))) for link, _ in figures] == [
        int(count) for _, count in figures
    ]


def test_percentiles_are_by_nearest_rank_however_few_the_calls(console, user):
    durations = {"none": [None], "one": [7, None], "two": [9, 0], "many": list(range(101, 0, -1))}
    for name, values in durations.items():
        for ms in values:
            log(user, name, duration_ms=ms)
    tools = console.get("/review/dashboard/").context["tools"]
    assert {tool["name"]: [ms for ms, _ in tool["percentiles"]] for tool in tools} == {
        "none": [None, None],
        "one": [7, 7],
        "two": [0, 9],
        "many": [51, 96],
    }


def test_unknown_usage_is_not_zero(console, chat):
    chat.ask()
    (row,) = console.get("/review/dashboard/").context["tokens"]["user"]
    assert (row["name"], row["input"], row["cost"]) == ("owner", None, None)


def test_verdicts_and_thumbs_show(console, chat, provider):
    provider.will(calls(("ping", {})))
    trace = chat.ask("Rate me")
    actions.rate(chat.user, trace.turn.pk, -1)
    console.post(f"/review/calls/{trace.calls[0].pk}/verdict/", {"verdict": "bad", "note": "slow"})
    assert listed(console, "verdict=bad&rating=-1") == [trace.calls[0].pk]
    assert 'value="slow"' in console.get(f"/review/calls/{trace.calls[0].pk}/").text
    assert "Rate me" in console.get("/review/feedback/").text


def test_a_rating_reaches_the_calls_made_after_a_retry_too(console, chat, provider):
    provider.will(calls(("ping", {})), refuses("No."), calls(("ping", {})))
    turn = chat.ask().turn
    actions.rate(chat.user, turn.pk, -1)
    actions.retry(chat.user, turn.pk, chat.assistant, actions.Switches())
    with pytest.raises(Refused):
        actions.rate(chat.user, turn.pk, 1)
    chat.run(Turn.objects.get())
    assert len(listed(console, "rating=-1")) == 2


def test_purge_erases_what_matches_and_a_dry_run_nothing(chat, provider, user, stranger, capsys):
    provider.will(calls(("rich", {"label": "x"})))
    chat.ask()
    chat.ask()
    kept = Conversation.objects.create(owner=stranger, updated_at=timezone.now() - timedelta(days=40))
    actions.delete(user, chat.pk)
    call_command("purge", "--deleted", "--dry-run")
    assert "Would erase 1 conversations, 1 tool calls" in capsys.readouterr().out
    call_command("purge", "--deleted", "--older-than", "30")
    assert ToolCall.objects.count() == 1
    call_command("purge", "--user", "owner")
    assert (list(Conversation.objects.all()), ToolCall.objects.count(), Snapshot.objects.count()) == (
        [kept],
        0,
        0,
    )
    call_command("purge", "--older-than", "30")
    assert not Conversation.objects.exists() and user.delete()


def test_a_page_that_was_away_gets_what_it_missed(console, user):
    missed = log(user, ago=timedelta(hours=1))
    assert [listed(console, f"/review/rows/?away={seconds}") for seconds in (2, 3600)] == [[], [missed]]


def test_the_admins_link_opens_the_list_at_its_call(as_user, admin, user):
    old = log(user, ago=timedelta(days=40))
    log(user)
    client = as_user(admin)
    client.cookies["time_zone"] = "Asia/Shanghai"
    link = re.search(
        r'href="(/review/\?until.*?)"', client.get(f"/admin/conversations/toolcall/{old}/change/").text
    )[1]
    assert listed(client, html.unescape(link)) == [old]


def test_a_verdict_outlives_its_reviewers_account(user, reviewer):
    log(user, verdict="bad", verdict_by=reviewer)
    reviewer.delete()
    assert ToolCall.objects.get().verdict == "bad"


def test_a_verdict_given_meanwhile_is_changed_only_knowingly(console, user, admin):
    path = f"/review/calls/{log(user, verdict='bad', verdict_by=admin)}/verdict/"
    assert "judged this meanwhile" in console.post(path, {"verdict": "good", "seen_verdict": ""}).text
    assert ToolCall.objects.get().verdict == "bad"
    console.post(path, {"verdict": "good", "seen_verdict": "bad"})
    assert ToolCall.objects.get().verdict == "good"
