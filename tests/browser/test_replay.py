import pytest
from playwright.sync_api import expect

from conversations.models import ToolCall
from tests.support.page import button
from tests.support.provider import calls, says

ANSWER = "深圳很暖和。\n\n```python\nprint(1)  # one\n```"


@pytest.fixture
def recorded(chat, provider):
    provider.will(calls(("get_time", {"city": "深圳"}), ("rich", {"label": "x"})), says(ANSWER))
    chat.ask("深圳几点？")
    return chat


def replay(page):
    page.get_by_label("Position").press("Home")
    stage = page.locator("#stage")
    expect(stage.locator("[data-tool-call]").first).to_be_hidden()
    expect(stage.get_by_text("深圳很暖和")).to_be_hidden()
    button(page.locator("#player"), "Next step").press("Enter")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#caption")).to_have_text("The model picks Local time and Rich")
    expect(stage.locator("[data-tool-call=rich]")).to_have_attribute("data-status", "running")
    page.keyboard.press("ArrowLeft")
    expect(stage.locator("[data-tool-call=rich]")).to_be_hidden()
    button(page, "Play").click()
    expect(stage.get_by_text("深圳很暖和")).to_be_visible()
    expect(stage.locator("[data-tool-call][data-status=succeeded]")).to_have_count(2)
    assert stage.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 1
    button(page, "Present").click()
    page.keyboard.press("End")
    expect(page.locator("#slide-body")).to_contain_text("深圳很暖和")


def test_the_diagram_returns_results_only_after_the_slowest_call(open_page, chat, provider):
    provider.will(calls(("ping", {}), ("ping", {}), ("ping", {})))
    trace = chat.ask()
    for call, ms in zip(trace.calls, (0.2, 0.1, 0.1), strict=True):
        ToolCall.objects.filter(pk=call.pk).update(started_at=trace.calls[0].started_at, duration_ms=ms)
    page = open_page(chat.user, f"/c/{chat.pk}/replay/")
    seen = []
    button(page, "Pause").click()
    page.get_by_label("Position").press("Home")
    page.locator("#stage").focus()
    for _ in range(5):
        page.keyboard.press("ArrowRight")
        parts = (".to-tools:visible", ".to-tools[data-status=succeeded]", ".from-tools:visible")
        seen.append(tuple(page.locator(part).count() for part in parts))
    assert seen == [(0, 0, 0), (3, 0, 0), (3, 1, 0), (3, 2, 0), (3, 3, 1)]


def test_a_shared_link_replays_signed_out(open_page, recorded, provider):
    page = open_page(recorded.user, f"/c/{recorded.pk}/share/")
    page.get_by_label("Who can open it").select_option("anyone")
    button(page, "Create link").click()
    replay(open_page(None, page.locator("a.link").get_attribute("href")))
    assert len(provider.requests) == 2


def test_the_exported_file_replays_with_the_network_blocked(open_page, recorded, as_user, tmp_path):
    (tmp_path / "chat.html").write_bytes(as_user(recorded.user).get(f"/c/{recorded.pk}/export.html").content)
    page = open_page(None, "about:blank", offline=True)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((tmp_path / "chat.html").as_uri())
    replay(page)
    assert requested == [page.url]
