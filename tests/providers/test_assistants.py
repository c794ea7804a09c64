"""Renaming and archiving leave the record whole."""

import re

from conversations.models import Assistant, Provider, Turn
from tests.support.log import listed
from tests.support.provider import calls, refuses, usage


def test_calls_and_tokens_follow_an_assistant_through_renaming_and_archiving(
    chat, provider, assistant, as_user, admin
):
    provider.will([usage(10, 5), *calls(("ping", {}))])
    chat.ask()
    console = as_user(admin)
    Assistant.objects.filter(pk=assistant.pk).update(name="Renamed")
    console.post(f"/models/assistants/{assistant.pk}/archive/")
    figures = console.get("/review/dashboard/?assistant=Renamed").context
    assert (figures["tools"][0]["calls"], figures["tokens"]["model"][0]["input"]) == (1, 10)
    assert listed(console, "assistant=Tester") == []
    assert b'"assistant": "Renamed"' in console.get("/review/export/jsonl/").getvalue()


def test_deleting_a_provider_erases_its_key_and_leaves_old_prompts_readable(chat, assistant, as_user, admin):
    turn = chat.ask().turn
    as_user(admin).post(f"/models/providers/{assistant.provider_id}/delete/")
    assert (
        Provider.objects.get(name="Scripted").encrypted_key == "" and assistant not in Assistant.available()
    )
    assert "helpful assistant" in as_user(chat.user).get(f"/turns/{turn.pk}/inspector/?tab=requests").text


def test_an_archived_assistant_frees_its_name_and_can_be_restored(assistant, as_user, admin):
    client = as_user(admin)
    form = {
        "name": "Tester",
        "provider": assistant.provider_id,
        "model": "m",
        "tool_choice": "auto",
        "is_active": "on",
    }
    assistant.archive()
    assert client.post("/models/assistants/new/", form).status_code == 302
    assert "Another assistant has this name" in client.post(f"/models/assistants/{assistant.pk}/", form).text
    client.post(f"/models/assistants/{assistant.pk}/", form | {"name": "Back"})
    assert assistant in Assistant.available()


def test_retry_and_regenerate_turn_to_the_chosen_assistant_once_their_own_has_gone(
    chat, provider, assistant, as_user
):
    provider.will(refuses("No."))
    failed = chat.ask().turn
    other = Assistant.objects.create(name="Other", provider=assistant.provider, model="other")
    client = as_user(chat.user)
    provider.will(refuses("No."))
    client.post(f"/turns/{failed.pk}/retry/", {"assistant": other.pk})
    assert chat.run(Turn.objects.get()).turn.status == "failed"
    assistant.archive()
    assert "Choose another" in client.post(f"/turns/{failed.pk}/retry/", {"assistant": assistant.pk}).text
    client.post(f"/turns/{failed.pk}/retry/", {"assistant": other.pk})
    assert chat.run(Turn.objects.latest("pk")).answer == "OK."
    client.post(f"/turns/{failed.pk}/branch/", {"assistant": other.pk, "same_assistant": "true", "key": "k"})
    assert chat.run(Turn.objects.latest("pk")).answer == "OK."
    assert [request["model"] for request in provider.requests] == ["vendor/scripted"] * 2 + ["other"] * 2


def test_an_old_form_does_not_give_a_tool_back_unnoticed(assistant, as_user, admin):
    client = as_user(admin)
    path = f"/models/assistants/{assistant.pk}/"

    def save(page):
        seen = re.search(r'name="seen" value="(\w+)"', page.text)[1]
        form = {"name": "Tester", "provider": assistant.provider_id, "model": "m", "tool_choice": "auto"}
        return client.post(
            path, form | {"system_prompt": "Help.", "all_tools": "on", "is_active": "on", "seen": seen}
        )

    assert save(client.get(path)).status_code == 302
    old_page = client.get(path)
    Assistant.objects.update(all_tools=False)
    refused = save(old_page)
    assert "now stored in: Offer all built-in and own tools" in refused.text
    assert not Assistant.objects.get(name="Tester").all_tools
    assert save(refused).status_code == 302
