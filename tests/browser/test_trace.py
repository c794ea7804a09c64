import threading

from playwright.sync_api import expect

from tests.support.page import button, send
from tests.support.provider import calls, says

CLIPPED_OR_OVERPRINTED = """(chart) => {
    const frame = chart.getBoundingClientRect();
    const texts = [...chart.querySelectorAll(".levels span, .ticks span span, text, dt, dd span")]
        .filter((node) => node.checkVisibility());
    const boxOf = (node) => node.getBoundingClientRect();
    const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
    return texts
        .filter((node) => boxOf(node).left < frame.left - 1 || boxOf(node).right > frame.right + 1
            || texts.some((other) => other !== node && meet(boxOf(node), boxOf(other))))
        .map((node) => node.textContent);
}"""


def test_model_steps_are_hidden_until_asked_for_and_the_choice_is_remembered(
    open_page, user, assistant, provider
):
    provider.will(calls(("ping", {})))
    page = open_page(user)
    send(page)
    expect(page.locator(".step:visible")).to_have_count(1)
    button(page, "Show model steps").click()
    page.reload()
    expect(page.locator(".step:visible")).to_have_count(3)


def test_a_long_trace_folds_as_its_turn_ends(open_page, user, assistant, provider):
    end = threading.Event()
    provider.will(calls(*[("echo", {"text": str(n)}) for n in range(6)]), says("So far", end))
    turn = send(open_page(user), until="running")
    expect(turn.locator("[data-tool-call][data-status=succeeded]:visible")).to_have_count(6)
    end.set()
    expect(turn.locator("[data-tool-call]:visible")).to_have_count(0)
    turn.get_by_text("6 tool calls").click()
    expect(turn.locator("[data-tool-call]:visible")).to_have_count(6)


def test_an_error_is_whole_beside_long_arguments_on_a_phone(open_page, user, assistant, provider):
    message = "payment amount does not add up, total price is 305, but paid 255"
    provider.will(calls(("fail", {"how": "expected", "message": message})))
    outcome = send(open_page(user, viewport={"width": 320, "height": 700})).locator(".outcome:visible")
    expect(outcome).to_have_text(message)
    assert outcome.evaluate(
        "node => node.scrollWidth <= node.clientWidth && node.scrollHeight <= node.clientHeight"
    )


def test_an_image_opens_at_full_size(open_page, user, assistant, provider):
    provider.will(calls(("rich", {"label": "map"})))
    page = open_page(user)
    send(page).locator(".picture").press("Enter")
    expect(page.get_by_role("dialog").get_by_alt_text("map.png")).to_be_visible()


def test_no_text_of_a_chart_is_clipped_or_overprinted(open_page, chat, provider):
    months = [f"2026-{n:02}" for n in range(1, 13)]
    charts = [
        {"labels": ["Q1", "Q2", "Q3"], "values": [98000, 125000, 999999], "unit": " USD", "kind": "bar"},
        {"labels": months, "values": [1013 + n % 3 for n in range(12)], "unit": " hPa"},
        {
            "labels": ["Customer support and returns, north", "华东地区"],
            "values": [-43210, 43240],
            "kind": "bar",
        },
        {"labels": [f"Warehouse number {n}" for n in range(40)], "values": list(range(40))},
    ]
    provider.will(calls(*[("draw", chart) for chart in charts]))
    chat.ask()
    page = open_page(chat.user, f"/c/{chat.pk}/")
    page.locator("[data-tool-call]").evaluate_all("rows => rows.forEach((row) => (row.open = true))")
    expect(page.locator(".chart:visible :is(.plot, .bars)")).to_have_count(4)
    for width in (1280, 700, 320):
        page.set_viewport_size({"width": width, "height": 700})
        assert [chart.evaluate(CLIPPED_OR_OVERPRINTED) for chart in page.locator(".chart").all()] == [[]] * 4


def test_a_thumbs_down_takes_a_comment(open_page, chat):
    turn = chat.ask().turn
    page = open_page(chat.user, f"/c/{chat.pk}/")
    button(page, "Bad answer").click()
    expect(page.get_by_label("What was wrong?")).to_be_focused()
    page.keyboard.type("It never checked\n")
    expect(page.get_by_role("alert")).to_have_text("Saved.")
    turn.refresh_from_db()
    assert (turn.rating, turn.comment) == (-1, "It never checked")


def test_the_sidebar_marks_a_chat_that_runs_and_then_waits(open_page, user, assistant, provider):
    more = threading.Event()
    provider.will([more, *calls(("save_note", {"title": "a", "text": "b"}))])
    page = open_page(user)
    send(page, until="running")
    expect(page.get_by_role("img", name="Running").first).to_be_visible()
    page.get_by_role("link", name="New chat").click()
    expect(page.locator("#sidebar .dot:visible")).to_have_accessible_name("Running")
    more.set()
    expect(page.locator("#sidebar .dot:visible")).to_have_accessible_name("Waiting for approval")
