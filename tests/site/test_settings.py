import re
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from conversations.models import Assistant, Price, SiteSettings, Turn
from tests.support.sample_tools import PIXEL


@pytest.fixture
def settings_page(as_user, admin):
    return as_user(admin)


def save(client, logo=None, **fields):
    upload = {"new_logo": SimpleUploadedFile("logo.png", logo)} if logo else {}
    return client.post("/settings/", {"name": "Acme <Help>", "sharing": "on"} | upload | fields, follow=True)


def fields_of(page):
    inputs = re.findall(r'<input[^>]* name="((?:initial-)?form-[^"]*|currency)"(?: value="([^"]*)")?', page)
    return dict(inputs)


def test_the_name_and_logo_show_before_signing_in_and_the_logo_stays_until_removed(settings_page, as_user):
    assert 'data-news="Saved."' in save(settings_page, PIXEL).text
    save(settings_page)
    visitor = as_user(None)
    page = visitor.get("/accounts/login/").text
    assert "Acme &lt;Help&gt;" in page and "Tracechat" not in page
    logo = visitor.get(re.search(r'src="(/logo/.*?)"', page)[1])
    assert (logo.content, logo["Content-Type"]) == (PIXEL, "image/png")
    assert "sandbox" in logo["Content-Security-Policy"]
    save(settings_page, remove_logo="on")
    assert "/logo/" not in visitor.get("/accounts/login/").text


@pytest.mark.parametrize(
    ("logo", "cause"), [(b"<html>", "not a PNG"), (PIXEL * 2000, "larger than")], ids=["kind", "size"]
)
def test_a_bad_logo_is_refused_and_the_typed_name_stays_in_the_form(settings_page, logo, cause):
    page = save(settings_page, logo).text
    assert cause in page and 'value="Acme &lt;Help&gt;"' in page
    assert SiteSettings.load().name == "Tracechat"


def test_prices_are_set_and_removed_and_a_stale_page_changes_only_what_was_typed(settings_page, assistant):
    stale = fields_of(settings_page.get("/settings/prices/").text)
    assert stale["form-0-model"] == "vendor/scripted"
    assert "both prices" in settings_page.post("/settings/prices/", stale | {"form-0-input": "2"}).text
    settings_page.post("/settings/prices/", stale | {"form-0-input": "2", "form-0-output": "10"})
    added = {"form-1-model": "z", "form-1-input": "0", "form-1-output": "0.5", "currency": "CNY"}
    settings_page.post("/settings/prices/", stale | added)
    assert dict(Price.objects.values_list("model", "output")) == {"vendor/scripted": 10, "z": 0.5}
    assert SiteSettings.load().currency == "CNY"
    fresh = fields_of(settings_page.get("/settings/prices/").text)
    settings_page.post("/settings/prices/", fresh | {"form-0-input": "", "form-0-output": ""})
    assert [price.model for price in Price.objects.all()] == ["z"]
    settings_page.post("/settings/prices/", fresh | {"form-1-model": "renamed"})
    assert [price.model for price in Price.objects.all()] == ["renamed"]


def test_hundreds_of_prices_can_still_be_saved(settings_page):
    Price.objects.bulk_create(Price(model=f"m{n:03}", input=1, output=1) for n in range(300))
    path = "/settings/prices/?page=2"
    settings_page.post(path, fields_of(settings_page.get(path).text) | {"form-0-input": "7"})
    assert (Price.objects.get(input=7).model, Price.objects.count()) == ("m050", 300)


def test_hidden_built_in_tools_are_neither_listed_nor_offered(settings_page, chat, provider, as_user):
    save(settings_page)
    chat.ask()
    offered = {tool[tool["type"]]["name"] for tool in provider.requests[-1]["tools"]}
    assert "echo" in offered and "get_time" not in offered
    page = as_user(chat.user).get(f"/c/{chat.pk}/").text
    assert "Pay back" in page and "Local time" not in page


def test_an_assistants_page_greets_and_describes(assistant, as_user, user):
    Assistant.objects.filter(pk=assistant.pk).update(greeting="Which order?", description="Refunds & returns")
    page = as_user(user).get(f"/?assistant={assistant.pk}").text
    assert "Which order?" in page and "Refunds &amp; returns" in page


def test_a_prompt_names_the_senders_day_and_zone(chat, assistant, provider, as_user):
    assistant.system_prompt = '{{date}}, {{ weekday }}, {{user}}, {{time_zone}}. Keep {{order}} and {"a": 1}.'
    assistant.save()
    client = as_user(chat.user)
    client.cookies["time_zone"] = "Asia/Shanghai"
    client.post(f"/c/{chat.pk}/send/", {"text": "Hi", "key": "k", "assistant": assistant.pk})
    Turn.objects.update(created_at=datetime(2027, 1, 3, 20, tzinfo=UTC))
    chat.run(Turn.objects.get())
    prompt = provider.requests[-1]["messages"][0]["content"]
    assert prompt == '2027-01-04, Monday, owner, Asia/Shanghai. Keep {{order}} and {"a": 1}.'
