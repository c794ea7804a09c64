import re
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from conversations import actions
from conversations.models import ToolCall
from tests.conftest import KEY
from tests.support.page import button, send
from tests.support.provider import calls, says


def test_failed_weather_calls_yesterday_take_three_clicks(open_page, reviewer, user):
    for days in (0, 1):
        for name in ("get_current_weather", "get_n_day_weather_forecast", "get_time"):
            for status in ("failed", "succeeded"):
                ToolCall.objects.create(
                    user=user, name=name, status=status, created_at=timezone.now() - timedelta(days)
                )
    page = open_page(reviewer, "/review/", timezone_id="UTC")
    for chip in ("Failed", "“weather”", "Yesterday"):
        page.get_by_role("radio", name=chip).click()
    expect(page).to_have_url(re.compile("when=yesterday&status=failed&tool="))
    page.reload()
    expect(page.locator("#calls code")).to_have_text(["get_n_day_weather_forecast", "get_current_weather"])


def test_calls_arrive_live_and_are_stepped_through_and_judged(open_page, reviewer, chat, provider):
    page = open_page(reviewer, "/review/")
    provider.will(calls(("fail", {"how": "crash"}), ("ping", {})))
    chat.ask("In context")
    expect(page.locator("#calls > a:not([data-status=running])")).to_have_count(2)
    for key, name in zip("jjkj", ["ping", "fail", "ping", "fail"], strict=True):
        page.keyboard.press(key)
        expect(page.locator("#detail h2")).to_have_text(name)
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
    page.locator("#calls > a").click()
    expect(page.locator("#detail")).to_contain_text("Awaiting approval")
    chat.run(actions.decide(chat.user, call.pk, approved=False))
    expect(page.locator("#detail")).to_contain_text("Denied by")
    expect(page.locator("#calls > a")).to_have_count(0)
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()


def test_a_burst_of_calls_leaves_no_hole_in_the_list(open_page, reviewer, user):
    def log(count):
        now = timezone.now()
        ToolCall.objects.bulk_create(ToolCall(user=user, name="echo", created_at=now) for _ in range(count))

    log(60)
    page = open_page(reviewer, "/review/")
    log(120)
    expect(page.locator("#calls > button")).to_have_count(2)
    for count in (150, 170, 180):
        page.locator("#calls > button").first.evaluate("button => button.click()")
        expect(page.locator("#calls > a")).to_have_count(count)
    shown = page.locator("#calls > *").evaluate_all("rows => rows.map((row) => +row.dataset.call)")
    assert shown == list(ToolCall.objects.order_by("-pk").values_list("pk", flat=True))


def test_the_last_row_of_a_page_stays_when_its_call_ends(open_page, reviewer, user):
    for number in range(51):
        ToolCall.objects.create(user=user, name="echo", status="running" if number == 1 else "succeeded")
    page = open_page(reviewer, "/review/")
    expect(page.locator("#calls > a").last).to_have_attribute("data-status", "running")
    ToolCall.objects.update(status="succeeded")
    expect(page.locator("#calls > a[data-status=succeeded]")).to_have_count(50)
