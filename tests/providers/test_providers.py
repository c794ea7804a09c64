import re
from datetime import date, timedelta

import pytest

from conversations.models import Assistant, Provider, ToolCall
from tests.conftest import KEY
from tests.support.provider import Status, calls, refuses, says
from tests.support.visitor import Visitor


@pytest.mark.parametrize(
    ("action", "replies", "expected"),
    [
        ("test", [calls(("get_time", {"city": "Paris"})), says("It is noon.")], "It works"),
        ("test", [says("I cannot know.")], "no usable tool call"),
        ("test", [refuses(f"Incorrect API key {KEY}", 401)], "did not accept the API key"),
        ("test", [refuses("this model does not support tools")], "may not support tools"),
        ("test", [Status(404, "Not found")], "ends in /v1"),
        ("test", [refuses("The model `m` does not exist", 404)], "The server offers: scripted"),
        ("list", [], "scripted"),
        ("list", [refuses(KEY, 401)], "did not accept the API key"),
        ("list", [Status(200, '"a page"')], "not a list of models"),
    ],
)
def test_the_buttons_say_what_is_wrong_and_save_nothing(server, admin, provider, action, replies, expected):
    if action == "list" and replies:
        (provider.listing,) = replies
    provider.will(*replies)
    form = {"name": "P", "base_url": provider.url, "api": "chat", "key": KEY, "model": "m"}
    text = Visitor(server, admin).post("/models/connect/", action=action, **form).text
    assert expected in text and KEY not in text and provider.keys[0] == f"Bearer {KEY}"
    assert not Provider.objects.filter(kind="stored").exists()


def test_a_key_is_write_only_and_is_neither_moved_nor_dropped_unasked(as_user, admin, assistant):
    client = as_user(admin)
    stored = assistant.provider
    url = f"/models/providers/{stored.pk}/"
    form = {"name": "Renamed", "api": "chat", "action": "save", "model": "another"}
    page = client.get(url).text
    assert KEY not in stored.encrypted_key + page and 'value="vendor/scripted"' in page

    def saved(**fields):
        text = client.post(url, form | fields).text
        endpoint = Provider.objects.get(pk=stored.pk).endpoint()
        return endpoint.base_url, endpoint.key, "not sent to a new address" in text

    elsewhere = "https://example.org/v1"
    assert saved(base_url=stored.base_url + "/chat/completions/") == (stored.base_url, KEY, False)
    assert saved(base_url=elsewhere) == (stored.base_url, KEY, True)
    assert saved(base_url=elsewhere, remove_key="on") == (elsewhere, "", False)
    assert list(stored.assistants.all()) == [assistant]


def test_extra_headers_are_sent_and_kept_as_secret_as_the_key(chat, provider, assistant, as_user, admin):
    client = as_user(admin)
    url = f"/models/providers/{assistant.provider_id}/"
    form = {"name": "P", "api": "chat", "action": "save", "base_url": provider.url}
    client.post(url, form | {"headers": "X-Gateway: Bearer gateway-secret-1\r\nX-Team: a"})
    shown = client.get(url).context["form"].initial["headers"]
    assert "secret" not in shown + Provider.objects.get(name="P").encrypted_headers
    client.post(url, form | {"headers": shown.splitlines()[0]})
    provider.will(refuses("gateway-secret-1 has expired", 401))
    assert "secret" not in chat.ask().turn.error
    assert "Bearer gateway-secret-1" in provider.last_headers and "X-Team" not in provider.last_headers
    moved = form | {"base_url": "https://example.org/v1", "key": "new"}
    assert "Enter the value of X-Gateway again" in client.post(url, moved | {"headers": shown}).text
    assert "Line 2" in client.post(url, form | {"headers": "A: b\nnot a header"}).text


def test_anthropic_gets_the_headers_that_its_list_of_models_needs():
    anthropic = Provider(base_url="https://api.anthropic.com/v1")
    anthropic.set_key(KEY)
    assert dict(anthropic.endpoint().headers) == {"x-api-key": KEY, "anthropic-version": "2023-06-01"}


def test_an_assistant_is_tested_as_it_would_chat(server, admin, assistant, provider):
    form = {"provider": assistant.provider_id, "model": "m", "action": "test", "system_prompt": "Be brief."}
    visitor = Visitor(server, admin)

    def report(*replies, **fields):
        provider.will(*replies)
        return visitor.post("/models/assistants/try/", **form | fields).text

    assert "above maximum" in report(refuses("temperature is above maximum"), options='{"temperature": 7}')
    assert provider.requests[-1]["temperature"] == 7
    assert "#/$defs/Gone" in report(answer_schema='{"type": "object", "$ref": "#/$defs/Gone"}')
    assert "does not fit" in report(says("Hello!"), answer_schema='{"type": "integer"}')
    told_the_time = [calls(("get_time", {"city": "Paris"})), says("Noon.")]
    assert "Invalid schema" in report(*told_the_time, refuses("Invalid schema for echo"), tools="echo")
    assert "It works" in report(*told_the_time, calls(("echo", {"text": "a"})), tools="echo")
    assert provider.requests[-1]["messages"][0]["content"] == "Be brief." and not ToolCall.objects.exists()


def test_admins_hear_of_a_shutdown_ahead_of_it(server, admin, user, assistant, provider):
    def model(name, days):
        return {"id": name, "shutdown_date": str(date.today() + timedelta(days=days))}

    listed = [model("vendor/scripted", 10), model("gone", -1), {"id": "lasting", "shutdown_date": None}]
    provider.listing = Status(200, {"data": listed})
    visitor = Visitor(server, admin)
    assert "/models/notices/" in visitor.http.get("/").text
    assert "shuts vendor/scripted down" in visitor.post("/models/notices/").text
    for path in ("/", "/models/"):
        page = visitor.http.get(path).text
        assert "shuts vendor/scripted down" in page and "/models/notices/" not in page
    assert "shuts" not in Visitor(server, user).http.get("/").text
    fetched = visitor.post("/models/assistants/try/", provider=assistant.provider_id, action="list").text
    assert (
        re.findall('data-model="([^"]*)"', fetched) == ["lasting", "vendor/scripted"] and "until" in fetched
    )


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("options", '{"messages": []}'),
        ("options", "[1]"),
        ("answer_schema", '{"type": "thing"}'),
        ("answer_schema", '{"type": "array", "items": {"$ref": "#/$defs/Gone"}}'),
        ("hosted_tools", "web_search"),
        ("tool_choice", "echo"),
        ("model", ""),
    ],
)
def test_an_assistant_that_could_not_work_is_refused(as_user, admin, assistant, field, value):
    form = {
        "name": "New",
        "provider": assistant.provider_id,
        "model": "m",
        "tool_choice": "auto",
        "is_active": "on",
        "is_default": "on",
    }
    assert list(
        as_user(admin).post("/models/assistants/new/", form | {field: value}).context["form"].errors
    ) == [field]
    as_user(admin).post("/models/assistants/new/", form)
    assert Assistant.available()[0].name == "New"
