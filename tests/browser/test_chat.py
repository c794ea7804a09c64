import signal
import threading

from playwright.sync_api import expect

from conversations.models import Assistant, Turn
from conversations.presenters.markdown import render
from tests.engine.test_recovery import expire_leases
from tests.presenters.test_markdown import BLOCKS
from tests.support.page import button, composer, send
from tests.support.provider import DONE, calls, delta, finish, piece, refuses, says


def test_the_offline_demo_makes_parallel_calls_and_draws_a_forecast(open_page, user):
    page = open_page(user)
    expect(page.locator("#demo-note")).to_contain_text("not a language model")
    turn = send(page, "北京和上海现在的天气和时间分别是多少？")
    expect(turn.locator("details[data-tool-call][data-status=succeeded]")).to_have_count(4)
    expect(turn).to_contain_text("4 tool calls in parallel")
    for call in Turn.objects.get().calls.all():
        expect(turn.locator(".answer")).to_contain_text(call.summary.split()[0])
    expect(turn.locator(".answer")).to_contain_text("示例数据")

    row = send(page, "未来5天深圳的天气会怎么样？").locator("[data-tool-call=get_n_day_weather_forecast]")
    expect(row.locator("summary")).to_contain_text("深圳, 5")
    row.locator("summary").click()
    expect(row.locator(".plot circle")).to_have_count(10)
    button(row, "Raw").first.click()
    expect(row.get_by_text('{"location": "深圳", "num_days": 5}')).to_be_visible()


def test_a_reload_a_second_tab_and_a_dropped_socket_show_no_gap_or_repeat(
    open_page, user, assistant, provider
):
    pauses = [threading.Event() for _ in range(3)]
    provider.will(
        calls(("ping", {})),
        says("One.\n\nTw", pauses[0], "o.\n\nThr", pauses[1], "ee.", pauses[2], "\n\nFour."),
    )
    page = open_page(user)
    sockets = []
    send(page, until="running")
    expect(page.locator(".answer")).to_have_text("One. Tw")
    page.route_web_socket("**/socket/", lambda route: sockets.append((route, route.connect_to_server())))
    page.reload()
    tabs = [page, open_page(user, page.url)]
    for pause, text in zip(
        pauses, ["One. Two. Thr", "One. Two. Three.", "One. Two. Three. Four."], strict=True
    ):
        if pause is pauses[1]:
            sockets[-1][0].close()
        pause.set()
        for tab in tabs:
            expect(tab.locator(".answer")).to_have_text(text)
    expect(page.locator("[data-turn][data-status=done] [data-tool-call]")).to_have_count(1)
    assert len(sockets) == 2


def test_a_page_without_a_socket_still_gets_its_answer(open_page, user, assistant):
    page = open_page(user)
    page.route_web_socket("**/socket/", lambda route: route.close())
    page.reload()
    expect(send(page).locator(".answer")).to_have_text("OK.")


def test_streamed_markdown_ends_as_the_saved_page_shows_it(open_page, user, assistant, provider):
    source = "\n\n".join(BLOCKS) + "\n\nEnd"
    end = threading.Event()
    provider.will(
        says(*(step for n in range(0, len(source), 170) for step in (source[n : n + 170], 0.055)), end)
    )
    page = open_page(user)
    answer = send(page, until="running").locator(".answer")
    expect(answer.locator("> p").last).to_have_text("End")
    expected = page.evaluate("html => Document.parseHTMLUnsafe(html).body.innerHTML", str(render(source)))
    assert answer.inner_html().replace("<!--open-->", "").split() == expected.split()
    end.set()
    expect(button(page, "Send")).to_be_visible()


def test_a_row_appears_while_its_arguments_stream_and_stays_open(open_page, user, assistant, provider, gate):
    more = threading.Event()
    path = str(gate.path)
    provider.will(
        [
            delta(reasoning="Hm."),
            piece(0, "a", "hold", '{"path": "' + path),
            more,
            piece(0, arguments='"}'),
            finish(),
            DONE,
        ]
    )
    page = open_page(user)
    row = send(page, until="running").locator("[data-tool-call=hold]")
    expect(row).to_have_attribute("data-status", "streaming")
    expect(page.get_by_text("Hm.")).to_be_hidden()
    row.locator("summary").click()
    more.set()
    expect(row.locator("summary")).to_contain_text("holding")
    gate.open()
    expect(page.locator("[data-status=done] .answer")).to_have_text("OK.")
    expect(row.locator("pre").last).to_be_visible()
    expect(row.locator("summary")).to_be_focused()


def test_stop_mid_tool_and_mid_token_then_carry_on(open_page, user, assistant, provider, gate):
    provider.will(calls(("hold", gate.arguments)), [delta(content="So far"), threading.Event()])
    page = open_page(user)
    for shown in ("holding", "So far"):
        turn = send(page, until="running")
        expect(turn).to_contain_text(shown)
        button(page, "Stop").click()
        expect(turn).to_have_attribute("data-status", "stopped")
    expect(page.locator("[data-tool-call=hold]")).to_have_attribute("data-status", "interrupted")
    expect(turn.locator(".answer")).to_have_text("So far")
    expect(send(page).locator(".answer")).to_have_text("OK.")


def test_a_failure_shows_its_cause_and_retries(open_page, user, assistant, provider):
    provider.will(refuses("Incorrect API key", 401))
    turn = send(open_page(user), until="failed")
    expect(turn).to_contain_text("Incorrect API key")
    button(turn, "Retry").click()
    expect(turn.locator(".answer")).to_have_text("OK.")


def test_a_retry_shows_while_it_waits(open_page, user, assistant, provider):
    provider.will(refuses("slow down", 429, Retry_After=25))
    turn = send(open_page(user), until="running")
    expect(turn.locator(".step > summary", has_text="slow down")).to_be_visible()
    expect(turn).to_contain_text("Trying again shortly")
    button(turn.page, "Stop").click()
    expect(turn).to_have_attribute("data-status", "stopped")


def test_the_composer(open_page, user, assistant, provider):
    page = open_page(user)
    box = composer(page)
    box.fill("北京")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        box.dispatch_event("keydown", {"key": "Enter", "bubbles": True} | composing)
    box.press("Shift+Enter")
    page.route("**/send/", lambda route: route.abort())
    box.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.unroute("**/send/")
    page.reload()
    expect(box).to_have_value("北京\n")
    assert not Turn.objects.exists()

    page.locator("#options summary").click()
    page.get_by_label("calculate").uncheck()
    page.get_by_label("Tool choice").select_option("required")
    button(page, "Send").click()
    expect(page.locator("[data-status=done]")).to_contain_text("did not follow")
    expect(box).to_have_value("")
    page.reload()
    expect(page.get_by_label("calculate")).not_to_be_checked()
    assert provider.requests[0]["tool_choice"] == "required" and "calculate" not in str(provider.requests[0])


def test_a_reader_who_scrolled_up_is_left_there(open_page, user, assistant, provider):
    more = threading.Event()
    provider.will(says("line\n\n" * 80, more, "more\n\n" * 20, "End"))
    page = open_page(user)
    expect(send(page, until="running").get_by_text("line").last).to_be_in_viewport()
    page.mouse.move(700, 300)
    page.mouse.wheel(0, -5000)
    expect(page.locator(".question")).to_be_in_viewport()
    more.set()
    expect(page.locator("[data-status=done]")).to_contain_text("End")
    expect(page.locator(".question")).to_be_in_viewport()


def test_approving_in_one_tab_settles_both(open_page, user):
    page = open_page(user)
    send(page, "Save a note: buy milk", until="waiting")
    other = open_page(user, page.url)
    other.get_by_label("Reason for the model").fill("not now")
    other.keyboard.press("Enter")
    expect(page.locator("[data-status=done] .answer")).to_contain_text("not now")
    send(page, "Save a note: buy tea", until="waiting")
    button(other, "Approve").click()
    expect(page.locator("[data-tool-call=save_note][data-status=succeeded]")).to_be_visible()
    expect(page.locator("[data-turn][data-status=done]")).to_have_count(2)
    send(page, "Save a note: buy eggs", until="waiting")
    send(page, "1 + 1")
    for tab in (page, other):
        expect(tab.locator("[data-tool-call=save_note][data-status=cancelled]")).to_have_count(1)
        expect(button(tab, "Approve")).to_have_count(0)


def test_editing_regenerating_and_moving_between_versions(open_page, user, assistant, provider):
    Assistant.objects.create(name="Other", provider=assistant.provider, model="other")
    provider.will(says("First"), says("Follow-up"), says("Second"), says("Third"))
    page = open_page(user)
    send(page, "one")
    send(page, "two")
    button(page, "Edit").first.click()
    page.get_by_label("Edited text").fill("ONE")
    page.keyboard.press("Enter")
    expect(page.locator("[data-status=done] .answer")).to_have_text(["Second"])
    page.get_by_label("Regenerate with another assistant").click()
    button(page, "Other").click()
    expect(page.locator("[data-status=done] .answer")).to_have_text(["Third"])
    assert provider.requests[-1]["model"] == "other"
    for version in ("3/3", "2/3"):
        expect(page.locator(".versions")).to_contain_text(version)
        page.keyboard.press("Enter") if version == "2/3" else button(page, "Previous version").press("Enter")
    expect(page.locator(".answer")).to_have_text(["First", "Follow-up"])


def test_rename_search_earlier_turns_and_delete(open_page, chat, user):
    for number in range(10):
        chat.ask(f"Question {number}")
    page = open_page(user, f"/c/{chat.pk}/")
    expect(page.locator("[data-turn]")).to_have_count(8)
    page.locator("#scroller").evaluate("node => node.scrollTop = 0")
    expect(page.locator("[data-turn]")).to_have_count(10)
    page.get_by_label("More", exact=True).click()
    button(page, "Rename").click()
    page.get_by_label("Title").fill("Renamed")
    page.keyboard.press("Enter")
    expect(page.locator("#conversations a")).to_have_text("Renamed")
    page.get_by_role("searchbox").fill("nothing")
    expect(page.locator("#conversations")).to_contain_text("No chat matches")
    page.get_by_label("More", exact=True).click()
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Reviewers can still read")
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.locator("#conversations")).to_contain_text("No chats yet")


def test_the_inspector_follows_a_turn_and_copies_curl(open_page, user, assistant, provider, gate):
    provider.will(calls(("hold", gate.arguments)))
    page = open_page(user, permissions=["clipboard-read", "clipboard-write"])
    send(page, until="running")
    button(page, "Inspector").click()
    expect(page.locator(".sequence li b")).to_have_text(["1", "2", "3"])
    gate.open()
    expect(page.locator(".sequence li b")).to_have_text(["1", "2", "3", "4", "5"])
    button(page, "Requests").click()
    expect(page.locator(".request .new").last).to_contain_text("released")
    button(page, "Copy as curl").last.click()
    expect(page.locator("[data-copied]")).to_be_visible()
    assert "Bearer $API_KEY" in page.evaluate("navigator.clipboard.readText()")


def test_an_open_page_follows_a_turn_through_a_crash(open_page, server, user, assistant, provider):
    provider.will([delta(content="Half"), threading.Event()], says("Whole"))
    page = open_page(user)
    expect(send(page, until="running")).to_contain_text("Half")
    server.stop(signal.SIGKILL)
    expect(page.locator("#connection")).not_to_be_empty()
    expire_leases()
    server.start()
    expect(page.locator("[data-status=done] .answer")).to_have_text("Whole")
    expect(page.locator("#connection")).to_be_empty()
