import pytest

from conversations.models import Assistant, Provider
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
        ("list", [], "scripted"),
        ("list", [refuses(KEY, 401)], "did not accept the API key"),
        ("list", [Status(200, '"a page"')], "not a list of models"),
    ],
)
def test_the_buttons_say_what_is_wrong_and_save_nothing(server, admin, provider, action, replies, expected):
    provider.will(*replies)
    form = {"name": "P", "base_url": provider.url, "api": "chat", "key": KEY, "model": "m"}
    text = Visitor(server, admin).post("/models/connect/", action=action, **form).text
    assert expected in text and KEY not in text and provider.keys[0] == f"Bearer {KEY}"
    assert not Provider.objects.filter(kind="stored").exists()


def test_a_key_is_write_only_and_a_new_address_clears_it(as_user, admin, assistant):
    client = as_user(admin)
    stored = assistant.provider
    url = f"/models/providers/{stored.pk}/"
    form = {"name": "Renamed", "api": "chat", "action": "save"}
    assert KEY not in stored.encrypted_key and KEY not in client.get(url).text
    for address, key in [(stored.base_url + "/", KEY), ("http://127.0.0.1:1/v1", "")]:
        client.post(url, form | {"base_url": address})
        assert Provider.objects.get(name="Renamed").endpoint().key == key


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("options", '{"messages": []}'),
        ("options", "[1]"),
        ("answer_schema", '{"type": "thing"}'),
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
