"""Each page, with everything opened: what axe finds, and whether it fits the narrowest phone."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from conversations import actions
from tests.support.page import button
from tests.support.provider import calls, refuses, says

OPEN_ALL = "document.querySelectorAll('details:not(.menu)').forEach((node) => (node.open = true))"
OVERFLOWS = """[...document.querySelectorAll('html, #main, #scroller, .page, .list, .tabs, #stage, #detail')]
    .some((node) => node.scrollWidth > node.clientWidth + 1)"""


@pytest.fixture
def paths(chat, provider, admin):
    chat.user = admin
    nested = {"legs": [[{"flight": "HAT136", "prices": {"economy": 152}}]], "id": "credit_card_4421486" * 3}
    provider.will(
        calls(("rich", {"label": "深圳"}), ("give", {"value": nested})),
        says("深圳很暖和，HAT136 是 ¥152。\n\n```python\nprint(1)  # one\n```"),
        calls(("fail", {"how": "crash"})),
        refuses("No key", 401),
        calls(("save_note", {"title": "T", "text": "x"})),
    )
    chat.ask()
    failed = chat.ask()
    actions.rate(admin, failed.turn.pk, -1)
    chat.ask()
    own = [f"/c/{chat.pk}/{page}" for page in ("", "replay/", "share/")]
    review = ["", f"?call={failed.calls[0].pk}", "dashboard/", "feedback/", "conversations/"]
    review.append(f"conversations/{chat.pk}/")
    settings = ["/settings/", "/settings/prices/", "/models/", "/models/connect/", "/models/assistants/new/"]
    others = ["/", "/tools/", "/tools/echo/", "/import/", "/accounts/password/", "/nothing/"]
    return [*own, *(f"/review/{page}" for page in review), *settings, *others]


def serious_findings(page):
    return [
        (page.url, violation["id"], [node["html"][:120] for node in violation["nodes"][:3]])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize(("scheme", "locale"), [("light", "en-US"), ("dark", "zh-CN")])
def test_axe_finds_nothing_serious_and_nothing_overflows_a_phone(open_page, paths, admin, scheme, locale):
    found = serious_findings(open_page(None, color_scheme=scheme, locale=locale))
    page = open_page(admin, color_scheme=scheme, locale=locale)
    for path in paths:
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(path)
        if "replay" in path:
            page.locator("#position").press("End")
        if path == paths[0]:
            page.locator(".top [data-icon=panel]").click()
            page.wait_for_selector("#inspector .sequence")
        if "call=" in path:
            page.wait_for_selector("#detail .verdict")
        page.evaluate(OPEN_ALL)
        found += serious_findings(page)
        page.set_viewport_size({"width": 320, "height": 700})
        if page.evaluate(OVERFLOWS):
            found.append((path, "overflows"))
        if "replay" in path:
            page.locator("#present").click()
            page.keyboard.press("End")
            found += serious_findings(page)
    assert found == []


@pytest.mark.parametrize("panel", ["#sidebar", "#inspector", "#detail"])
def test_the_focus_never_goes_behind_a_panel_that_covers_the_page(open_page, chat, provider, reviewer, panel):
    chat.user = reviewer
    provider.will(calls(("ping", {})))
    chat.ask()
    path = "/review/" if panel == "#detail" else f"/c/{chat.pk}/"
    page = open_page(reviewer, path, viewport={"width": 360, "height": 700})
    openers = {
        "#sidebar": page.locator(".top [data-icon=menu]"),
        "#inspector": button(page.locator(".top"), "Inspector"),
        "#detail": page.locator("#calls a"),
    }
    openers[panel].press("Enter")
    page.wait_for_selector(f"{panel} :focus")
    for _ in range(25):
        page.keyboard.press("Tab")
        assert page.locator(f"body :focus:not({panel} *)").count() == 0
    page.locator(f"{panel} :is(a, button)").first.press("Escape")
    page.wait_for_selector(panel, state="hidden")
    assert openers[panel].evaluate("opener => opener === document.activeElement")
