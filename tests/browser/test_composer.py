"""The switches that people see apply, and what they type stays theirs."""

import re
import uuid

import pytest
from django.contrib.auth.hashers import make_password
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from conversations.models import Assistant, Conversation, Turn
from tests.support.page import button, composer, send
from tests.support.provider import calls, says
from tests.support.site import eventually

PASSWORD = "sunny-tree-42"


def offered(request):
    return {tool[tool["type"]]["name"] for tool in request.get("tools", [])}


def force(page, choice):
    page.locator("#options summary").click()
    page.get_by_label("Tool choice").select_option(choice)
    page.keyboard.press("Escape")


def wait_for_version(page, text):
    expect(page.locator("[data-status=done] .versions")).to_contain_text(text)


def with_password(account):
    account.password = make_password(PASSWORD, hasher="pbkdf2_sha256")  # the server has only real hashers
    account.save()
    return account


def sign_in(page, account):
    page.get_by_label("Username").fill(account.username)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Sign in").click()


def test_the_visible_switches_apply_to_edit_and_regenerate(open_page, user, assistant, provider):
    Assistant.objects.create(name="Other", provider=assistant.provider, model="other")
    page = open_page(user)
    send(page)
    page.locator("#options summary").click()
    page.get_by_label("refund").uncheck()
    page.get_by_label("Tool choice").select_option("none")
    page.locator("#title").click()
    button(page, "Edit").click()
    page.get_by_label("Edited text").press("Enter")
    wait_for_version(page, "2/2")
    button(page, "Regenerate").click()
    wait_for_version(page, "3/3")
    page.get_by_label("Regenerate with another assistant").click()
    button(page, "Other").click()
    wait_for_version(page, "4/4")
    assert [("refund" in offered(r), r.get("tool_choice")) for r in provider.requests] == [
        (True, None),
        *[(False, "none")] * 3,
    ]


def test_a_forced_tool_is_for_one_message(open_page, user, assistant, provider):
    page = open_page(user)
    force(page, "ping")
    send(page)
    expect(page.get_by_label("Tool choice")).to_have_value("auto")
    send(page)
    assert ["tool_choice" in request for request in provider.requests] == [True, False]


def test_only_what_was_unticked_is_saved_as_off(open_page, user, assistant, provider):
    Assistant.objects.filter(pk=assistant.pk).update(all_tools=False, tools=["ping", "echo"])
    other = Assistant.objects.create(name="Other", provider=assistant.provider, model="other")
    page = open_page(user)
    page.locator("#options summary").click()
    page.get_by_label("echo").uncheck()
    Assistant.objects.filter(pk=assistant.pk).update(tools=["ping", "echo", "add"])
    send(page)
    page.route("**/options/", lambda route: None)  # the new assistant's switches are still on their way
    page.get_by_label("Assistant", exact=True).select_option(str(other.pk))
    send(page)
    assert list(Turn.objects.values_list("tools_off", flat=True)) == [["echo"]] * 2
    assert offered(provider.requests[0]) == {"ping", "add"} and "refund" in offered(provider.requests[1])


def test_switches_stay_off_through_a_change_of_assistant(open_page, user, assistant):
    Assistant.objects.create(
        name="Other", provider=assistant.provider, all_tools=False, tools=["ping", "echo"]
    )
    page = open_page(user)
    page.locator("#options summary").click()
    page.get_by_label("echo").uncheck()
    page.get_by_label("Tool choice").select_option("none")
    page.get_by_label("Assistant", exact=True).select_option(label="Other")
    expect(page.locator("#tool-count")).to_have_text("1")
    expect(page.get_by_label("Tool choice")).to_have_value("none")


@pytest.mark.parametrize("has_socket", [True, False])
def test_a_first_message_whose_reply_was_lost_is_seen_to_have_arrived(open_page, user, assistant, has_socket):
    page = open_page(user)
    if not has_socket:
        page.route_web_socket("**/socket/", lambda route: None)
        page.route("**/latest/?turn*", lambda route: route.abort())
        page.reload()
    page.route("**/send/", lambda route: (route.fetch(), route.abort()))
    composer(page).fill("Refund it")
    composer(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    if not has_socket:
        page.reload()
    expect(composer(page)).to_have_value("")
    expect(page).to_have_url(re.compile(str(Conversation.objects.get().pk)))
    expect(page.locator("#conversations a")).to_have_text("Refund it")


def test_resending_it_unseen_from_a_reloaded_page_asks_once(open_page, user, assistant, provider):
    page = open_page(user)
    page.route_web_socket("**/socket/", lambda route: None)
    page.route("**/latest/**", lambda route: route.abort())
    page.reload()
    page.route("**/send/", lambda route: (route.fetch(), route.abort()))
    composer(page).fill("Refund it")
    composer(page).press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.unroute("**/send/")
    page.reload()
    expect(composer(page)).to_have_value("Refund it")
    composer(page).press("Enter")
    expect(page.locator(".question")).to_contain_text("Refund it")
    assert (Conversation.objects.count(), Turn.objects.count()) == (1, 1)


def test_a_draft_comes_back_with_its_switches(open_page, user, assistant, provider):
    Assistant.objects.create(name="Other", provider=assistant.provider, model="other")
    page = open_page(user)
    composer(page).fill("Refund it")
    with page.expect_response("**/options/"):
        page.get_by_label("Assistant", exact=True).select_option(label="Other")
    page.locator("#options summary").click()
    page.get_by_label("refund").uncheck()
    page.get_by_label("Tool choice").select_option("none")
    page.reload()
    composer(page).press("Enter")
    expect(page.locator("[data-turn]")).to_have_attribute("data-status", "done")
    (request,) = provider.requests
    assert (request["model"], request["tool_choice"], "refund" in offered(request)) == (
        "other",
        "none",
        False,
    )


def test_no_tools_comes_back_after_a_forced_message(open_page, user, assistant):
    page = open_page(user)
    for choice in ("none", "ping"):
        force(page, choice)
        send(page)
    expect(page.get_by_label("Tool choice")).to_have_value("none")
    page.reload()
    expect(page.get_by_label("Tool choice")).to_have_value("none")


def test_a_draft_is_not_shown_to_the_next_person(open_page, user, stranger):
    page = open_page(with_password(user))
    composer(page).fill("A private thought")
    page.locator("#sidebar summary").click()
    button(page, "Sign out").click()
    expect(button(page, "Sign in")).to_be_visible()
    assert "private" not in page.evaluate("JSON.stringify(sessionStorage)")

    sign_in(page, user)
    composer(page).fill("Another private thought")
    Session.objects.all().delete()
    page.reload()
    sign_in(page, with_password(stranger))
    expect(composer(page)).to_have_value("")
    eventually(lambda: "private" not in page.evaluate("JSON.stringify(sessionStorage)"))


def test_signing_in_again_brings_back_the_page_and_what_was_typed(open_page, user, assistant):
    page = open_page(with_password(user))
    send(page)
    address = page.url
    composer(page).fill("Not yet sent")
    button(page, "Edit").click()
    page.get_by_label("Edited text").fill("Half an edit")
    Session.objects.all().delete()
    composer(page).press("Enter")
    sign_in(page, user)
    expect(composer(page)).to_have_value("Not yet sent")
    expect(page.get_by_label("Edited text")).to_have_value("Half an edit")
    assert page.url == address


def test_signing_in_again_brings_back_a_plain_form(open_page, admin, assistant):
    page = open_page(with_password(admin), f"/models/assistants/{assistant.pk}/")
    page.get_by_label("System prompt").fill("An hour's work")
    Session.objects.all().delete()
    button(page, "Save").click()
    sign_in(page, admin)
    expect(page.get_by_label("System prompt")).to_have_value("An hour's work")


def test_escape_closes_an_edit_only_while_nothing_has_been_typed(open_page, user, assistant):
    page = open_page(user)
    send(page)
    button(page, "Edit").click()
    box = page.get_by_label("Edited text")
    box.dispatch_event("keydown", {"key": "Escape", "bubbles": True, "isComposing": True})
    box.fill("Changed")
    box.press("Escape")
    box.fill("Hello")
    box.press("Escape")
    expect(box).to_have_count(0)


def test_a_starter_leaves_typed_text_in_the_composer(open_page, user, assistant):
    page = open_page(user)
    composer(page).fill("My own question")
    page.locator("[data-starter]").first.click()
    expect(page.locator("[data-status=done] .question")).to_contain_text("weather and time in Beijing")
    page.reload()
    expect(composer(page)).to_have_value("My own question")


def test_paging_a_links_preview_keeps_the_choices(open_page, chat, user):
    chat.pk = uuid.uuid4()
    for number in range(21):
        chat.ask(f"Question {number}")
    page = open_page(user, f"/c/{chat.pk}/share/")
    page.get_by_label("Expiry").select_option("1")
    page.get_by_label("Include tool outputs").uncheck()
    expect(page.get_by_role("link", name="Next")).to_have_attribute("href", "?chosen=&page=2")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#preview")).to_contain_text("Question 20")
    expect(page.get_by_label("Expiry")).to_have_value("1")
    expect(page.get_by_label("Include tool outputs")).not_to_be_checked()


def test_a_large_chart_is_drawn_when_its_call_is_opened(open_page, user, assistant, provider):
    provider.will(calls(("plot", {})), says("Done."))
    row = send(open_page(user)).locator("[data-tool-call=plot]")
    expect(row.locator("svg")).to_have_count(0)
    row.locator("summary").click()
    expect(row.locator(".plot g path")).to_have_count(6)


def test_on_a_phone_enter_makes_a_new_line(open_page, user, assistant):
    page = open_page(user, has_touch=True, is_mobile=True)
    composer(page).press_sequentially("One\nTwo")
    button(page, "Send").tap()
    expect(page.locator("[data-turn]")).to_have_attribute("data-status", "done")
    assert Turn.objects.get().question == "One\nTwo"
