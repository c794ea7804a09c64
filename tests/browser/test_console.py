import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from conversations import actions
from conversations.models import ToolCall
from tests.conftest import KEY
from tests.support.log import log
from tests.support.page import button, send
from tests.support.provider import calls, says
from tests.support.site import eventually


def test_failed_weather_calls_yesterday_take_three_choices(open_page, reviewer, user):
    for days in (0, 1):
        for name in ("get_current_weather", "get_n_day_weather_forecast", "get_time"):
            for status in ("failed", "succeeded"):
                ToolCall.objects.create(
                    user=user, name=name, status=status, created_at=timezone.now() - timedelta(days)
                )
    page = open_page(reviewer, "/review/", timezone_id="UTC")
    for name, label in (("status", "Failed"), ("tool", "Any “weather” tool"), ("when", "Yesterday")):
        page.locator(f"#filter [name={name}]").select_option(label=label)
    expect(page).to_have_url(re.compile("when=yesterday&tool=.*&status=failed"))
    page.reload()
    expect(page.locator("#calls b")).to_have_text(["Weather forecast", "Current weather"])


def test_a_filter_that_fails_does_not_leave_the_old_list_under_its_label(open_page, reviewer, user):
    log(user)
    log(user, status="failed")
    page = open_page(reviewer, "/review/")
    page.route("**/review/?*", lambda route: route.abort())
    page.get_by_label("Status").select_option("failed")
    expect(page.locator("#results")).to_contain_text("could not be applied")
    expect(page.locator("#calls, #sections .menu")).to_have_count(0)
    page.unroute("**/review/?*")
    button(page, "Retry").click()
    expect(page.locator("#calls > [data-call]")).to_have_attribute("data-status", "failed")


def test_calls_arrive_live_and_are_stepped_through_and_judged(open_page, reviewer, chat, provider):
    page = open_page(reviewer, "/review/")
    provider.will(calls(("fail", {"how": "crash"}), ("ping", {})))
    chat.ask("In context")
    expect(page.locator("#calls > [data-call]:not([data-status=running])")).to_have_count(2)
    for key, name in zip("jjkj", ["ping", "fail", "ping", "fail"], strict=True):
        page.keyboard.press(key)
        expect(page.locator("#detail [data-tool-call][open]")).to_have_attribute("data-tool-call", name)
    expect(page.locator("#detail")).to_contain_text("In context")
    expect(page.get_by_text("sample_tools.py")).to_be_visible()
    page.get_by_role("textbox", name="Note").press_sequentially("jk typed")
    button(page, "Bad").click()
    expect(page.locator("#calls [aria-current] .tag")).to_have_text("Bad")
    assert ToolCall.objects.get(verdict="bad").verdict_note == "jk typed"


def test_connecting_a_model(open_page, admin, provider):
    page = open_page(admin, "/models/connect/")
    page.get_by_role("radio", name="Ollama").click()
    page.get_by_label("Base URL").fill(provider.url)
    page.get_by_label("API key").fill(KEY)
    button(page, "Fetch models").click()
    button(page, "scripted").click()
    provider.will(calls(("get_time", {"city": "Paris"})), says("Noon."))
    button(page, "Test").click()
    expect(page.locator("#report")).to_contain_text("It works")
    button(page, "Save").click()
    expect(page.get_by_label("Assistant")).to_be_visible()
    expect(send(page).locator(".answer")).to_have_text("OK.")
    assert set(provider.keys) == {f"Bearer {KEY}"}


def test_a_call_that_leaves_the_filter_leaves_the_list_and_back_closes_it(
    open_page, reviewer, chat, provider, gate
):
    provider.will(calls(("guarded", gate.arguments)))
    call = chat.ask().calls[0]
    page = open_page(reviewer, "/review/?status=awaiting_approval")
    page.locator("#calls > [data-call]").click()
    expect(page.locator("#detail")).to_contain_text("Awaiting approval")
    chat.run(actions.decide(chat.user, call.pk, approved=False))
    expect(page.locator("#detail")).to_contain_text("Denied by")
    expect(page.locator("#calls > [data-call]")).to_have_count(0)
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()


def test_a_burst_of_calls_leaves_no_hole_in_the_list(open_page, reviewer, user):
    def log(count):
        now = timezone.now()
        ToolCall.objects.bulk_create(ToolCall(user=user, name="echo", created_at=now) for _ in range(count))

    log(60)
    page = open_page(reviewer, "/review/")
    log(120)
    expect(page.locator("#calls .gap button")).to_have_count(2)
    for count in (150, 170, 180):
        page.locator("#calls .gap button").first.evaluate("button => button.click()")
        expect(page.locator("#calls > [data-call]")).to_have_count(count)
    shown = page.locator("#calls > *").evaluate_all("rows => rows.map((row) => +row.dataset.call)")
    assert shown == list(ToolCall.objects.order_by("-pk").values_list("pk", flat=True))


def test_the_last_row_of_a_page_stays_when_its_call_ends(open_page, reviewer, user):
    for number in range(51):
        ToolCall.objects.create(user=user, name="echo", status="running" if number == 1 else "succeeded")
    page = open_page(reviewer, "/review/")
    expect(page.locator("#calls > [data-call]").last).to_have_attribute("data-status", "running")
    ToolCall.objects.update(status="succeeded")
    expect(page.locator("#calls > [data-call][data-status=succeeded]")).to_have_count(50)


@pytest.mark.parametrize(
    "logged",
    [
        {"text": "a-b-c", "old": "-", "new": "", "limit": None},
        {"text": "\none\r\ntwo\r", "old": "", "limit": "5", "loud": "true"},
        {"text": 7, "old": " ", "limit": 2.0, "loud": False},
    ],
)
def test_run_again_sends_untouched_arguments_as_they_were(open_page, admin, logged):
    page = open_page(
        admin, f"/tools/substitute/?again={log(admin, 'substitute', arguments=json.dumps(logged))}"
    )
    button(page, "Run again").click()
    expect(page.get_by_text("This run")).to_be_visible()
    page.get_by_label("old").fill("b")
    button(page, "Run again").click()
    runs = ToolCall.objects.filter(origin="manual").order_by("pk")
    eventually(lambda: runs.count() == 2)
    assert [run.arguments for run in runs] == [json.dumps(logged), json.dumps(logged | {"old": "b"})]


def test_two_reviewers_of_one_call_lose_nothing(open_page, reviewer, admin, user):
    pk = log(user)
    first, second = (open_page(account, f"/review/?call={pk}") for account in (reviewer, admin))
    second.get_by_role("textbox", name="Note").fill("second's note")
    first.get_by_role("textbox", name="Note").fill("first's note")
    button(first, "Bad").click()
    expect(first.get_by_text("Saved.")).to_be_visible()
    button(second, "Save note").click()
    expect(second.locator(".verdict")).to_contain_text("Theirs was kept")
    call = ToolCall.objects.get()
    assert (call.verdict, call.verdict_by, call.verdict_note) == (
        "bad",
        reviewer,
        "first's note | second's note",
    )


@pytest.mark.parametrize("leaving", ["j", "a filter", "another page"])
def test_a_note_typed_after_a_verdict_is_saved_on_leaving(open_page, reviewer, user, leaving):
    log(user)
    page = open_page(reviewer, f"/review/?call={log(user)}")
    button(page, "Bad").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.get_by_role("textbox", name="Note").fill("wrong unit")
    expect(page.get_by_text("Saved.")).to_have_count(0)
    if leaving == "j":
        page.get_by_role("textbox", name="Note").blur()
        page.keyboard.press("j")
    elif leaving == "a filter":
        page.get_by_label("Status").select_option("failed")
    else:
        page.get_by_role("link", name="Dashboard").click()
    eventually(ToolCall.objects.filter(verdict="bad", verdict_note="wrong unit").exists)


@pytest.mark.parametrize("path", ["/review/?when=all", "/admin/conversations/toolcall/"])
def test_the_first_page_in_a_new_browser_is_in_its_time_zone(open_page, admin, path):
    log(admin, created_at=datetime(2027, 1, 1, 18, 30, tzinfo=UTC))
    page = open_page(admin, path, timezone_id="Asia/Shanghai")
    expect(page.locator("body")).to_contain_text(re.compile("02:30|Jan. 2, 2027, 2:30"))
