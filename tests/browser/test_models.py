from datetime import date, timedelta

from playwright.sync_api import expect

from conversations.models import Provider
from tests.support.provider import Status

MANY_TOOLS = """
from tools import tool
for n in range(124):
    globals()[f"t{n}"] = tool(schema={"name": f"t{n}"})(lambda: None)
"""


def test_enter_saves_a_provider_and_its_shutdown_is_announced(open_page, admin, assistant, provider):
    soon = str(date.today() + timedelta(days=10))
    provider.listing = Status(200, {"data": [{"id": assistant.model, "shutdown_date": soon}]})
    page = open_page(admin, f"/models/providers/{assistant.provider_id}/")
    expect(page.get_by_label("Model to test")).to_have_value(assistant.model)
    page.get_by_label("Name").fill("Renamed")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The provider shuts vendor/scripted down")).to_be_visible()
    assert Provider.objects.get(name="Renamed").assistants.count() == 1


def test_too_many_tools_are_warned_of_wherever_they_are_chosen(
    open_page, servers, admin, assistant, tmp_path
):
    (tmp_path / "many.py").write_text(MANY_TOOLS)
    url = servers(TRACECHAT_TOOLS=tmp_path / "many.py").url
    page = open_page(admin, url)  # cookies ignore ports
    warning = page.get_by_text("Most providers refuse more than 128 tools")
    expect(warning).to_be_visible()
    expect(page.get_by_text("Tester offers 130 tools")).to_be_visible()
    page.locator("#options summary").click()
    for name in ("t0", "t1"):
        page.locator(f"[name=tools][value={name}]").uncheck()
    expect(warning).to_be_hidden()
    page.get_by_role("link", name="Choose its tools").click()
    expect(warning).to_be_visible()
    page.get_by_label("Offer all built-in and own tools").uncheck()
    expect(warning).to_be_hidden()
