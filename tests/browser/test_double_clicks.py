"""The second half of a double click does nothing, whatever has moved under the pointer."""

import json
import threading

import pytest
from playwright.sync_api import expect

from conversations.models import Conversation, Note, Share, ToolCall, Turn
from tests.support.log import log
from tests.support.page import button, composer, send
from tests.support.provider import calls, delta

NOTE = ("save_note", {"title": "T", "text": "x"})


def click_twice(control, gap=250, drift=0):
    """As two single clicks, which is all that a page learns of two taps."""
    control.hover()
    box = control.bounding_box()
    mouse = control.page.mouse
    for pause in (gap, 800):
        mouse.down()
        mouse.up()
        mouse.move(box["x"] + box["width"] / 2 + drift, box["y"] + box["height"] / 2 + drift / 4)
        control.page.wait_for_timeout(pause)


@pytest.mark.parametrize(
    ("name", "gap", "drift"),
    [("Approve", 140, 0), ("Approve", 350, 30), ("Approve", 750, 0), ("Deny", 250, 0)],
)
def test_deciding_on_one_call_leaves_the_other(open_page, user, assistant, provider, name, gap, drift):
    provider.will(calls(NOTE, NOTE))
    page = open_page(user)
    send(page, until="waiting")
    click_twice(button(page, name).first, gap, drift)
    expect(button(page, name)).to_have_count(1)
    assert ToolCall.objects.filter(approved=None).count() == 1
    button(page, "Approve").click()
    expect(page.locator("[data-turn]")).to_have_attribute("data-status", "done")
    assert Note.objects.count() == (2 if name == "Approve" else 1)


def test_send_does_not_stop_and_stop_does_not_send(open_page, user, assistant, provider):
    provider.will(*[[delta(content="So far"), threading.Event()]] * 2)
    page = open_page(user)
    composer(page).fill("Hello")
    place_of_send = button(page, "Send").bounding_box()
    click_twice(button(page, "Send"))
    expect(page.locator("[data-turn]")).to_have_attribute("data-status", "running")
    assert button(page, "Send").bounding_box()["x"] == place_of_send["x"]
    composer(page).fill("Half writ")
    click_twice(button(page, "Stop"))
    expect(page.locator("[data-turn]")).to_have_attribute("data-status", "stopped")
    expect(composer(page)).to_have_value("Half writ")

    send(page, until="running")
    composer(page).fill("Half writ")
    button(page, "Stop").press("Enter")
    page.wait_for_timeout(250)
    page.keyboard.press("Enter")
    page.wait_for_timeout(500)
    assert Turn.objects.count() == 2


def test_importing_and_running_happen_once(open_page, admin, tmp_path, ledger):
    (tmp_path / "log.json").write_text(json.dumps([{"role": "user", "content": "Hi"}]))
    page = open_page(admin, "/import/")
    page.get_by_label("File").set_input_files(tmp_path / "log.json")
    click_twice(button(page, "Import"), 140)
    expect(page.locator("[data-turn]")).to_have_count(1)
    assert Conversation.objects.count() == 1

    page.goto("/tools/refund/")
    page.get_by_label("ledger").fill(str(ledger.path))
    click_twice(button(page, "Run"))
    assert ledger.paid == [899]


def test_a_control_on_the_next_page_does_not_take_the_second_click(open_page, chat, as_user):
    turn = chat.ask().turn
    for _ in range(2):
        as_user(chat.user).post(f"/c/{chat.pk}/share/", {"last_turn": turn.pk})
    click_twice(button(open_page(chat.user, f"/c/{chat.pk}/share/"), "Revoke").first, 350)
    assert Share.objects.count() == 1


def test_next_can_still_be_clicked_quickly(open_page, reviewer, user):
    made = [log(user, name) for name in ("third", "second", "first")]
    page = open_page(reviewer, f"/review/?call={made[-1]}")
    click_twice(button(page, "Next (j)"))
    expect(page.locator("#detail h2")).to_have_text("Third")
