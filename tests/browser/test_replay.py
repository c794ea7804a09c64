import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from conversations import actions
from conversations.models import ToolCall
from tests.support.page import button
from tests.support.provider import calls, refuses, says

ANSWER = "深圳很暖和。\n\n```python\nprint(1)  # one\n```"


@pytest.fixture
def recorded(chat, provider):
    provider.will(calls(("get_time", {"city": "深圳"}), ("rich", {"label": "x"})), says(ANSWER))
    chat.ask("深圳几点？")
    return chat


def replay(page):
    button(page, "Present").click()
    expect(page.locator("[data-tool-call]").first).to_be_hidden()
    expect(page.get_by_text("深圳很暖和")).to_be_hidden()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("PageDown")
    expect(page.locator("#caption")).to_have_text("The model asks for the time in 深圳 and rich(x)")
    expect(page.locator("[data-tool-call=rich]")).to_have_attribute("data-status", "running")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("[data-tool-call=rich]")).to_be_hidden()
    button(page, "Play").click()
    expect(page.get_by_text("深圳很暖和")).to_be_visible()
    expect(page.locator("[data-tool-call][data-status=succeeded]")).to_have_count(2)
    assert page.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 1


def test_the_diagram_returns_results_only_after_the_slowest_call(open_page, chat, provider):
    provider.will(calls(("ping", {}), ("ping", {}), ("ping", {})))
    trace = chat.ask()
    for call, ms in zip(trace.calls, (0.2, 0.1, 0.1), strict=True):
        ToolCall.objects.filter(pk=call.pk).update(started_at=trace.calls[0].started_at, duration_ms=ms)
    page = open_page(chat.user, f"/c/{chat.pk}/replay/")
    seen = []
    button(page, "Present").click()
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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious_and_nothing_overflows_a_phone(open_page, recorded, provider, user, scheme):
    user.is_staff = user.is_superuser = True
    user.save()
    provider.will(
        calls(("fail", {"how": "crash"})),
        refuses("No key", 401),
        calls(("save_note", {"title": "T", "text": "x"})),
    )
    failed = recorded.ask()
    actions.rate(user, failed.turn.pk, -1)
    recorded.ask()
    page = open_page(user, color_scheme=scheme)
    base = f"/c/{recorded.pk}/"
    found = []
    for path in (
        base,
        f"{base}replay/",
        f"/review/?call={failed.calls[0].pk}",
        "/review/dashboard/",
        "/tools/",
        "/models/connect/",
    ):
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(path)
        if "replay" in path:
            page.get_by_label("Position").press("End")
        if path == base:
            button(page, "Inspector").click()
        page.wait_for_load_state("networkidle")
        page.evaluate("document.querySelectorAll('details:not(.menu)').forEach((node) => (node.open = true))")
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                found.append((path, violation["id"], [node["html"][:120] for node in violation["nodes"][:3]]))
        page.set_viewport_size({"width": 375, "height": 700})
        wide = "[...document.querySelectorAll('html, #main, #scroller, .page, .list, #stage')].some((n) => n.scrollWidth > n.clientWidth + 1)"
        found += [(path, "overflows")] if page.evaluate(wide) else []
    assert found == []
