import re

import pytest
from django.core.management import call_command
from django.utils.html import strip_tags

from conversations import actions
from conversations.models import Conversation, Message, Note, Share, ToolCall, Turn


def test_the_showcase_neither_shows_nor_adds_to_its_owners_notes(admin):
    Note.objects.create(owner=admin, title="Salaries", text="confidential")
    call_command("demo")
    listed = ToolCall.objects.get(name="list_notes").output
    assert "umbrella" in listed and "Salaries" not in listed
    assert [note.title for note in Note.objects.filter(demo=None)] == ["Salaries"]


def test_a_second_run_replaces_only_what_nobody_has_touched(admin, offline, chat):
    call_command("demo")
    renamed, regenerated, shared, reviewed, untouched = Conversation.objects.order_by("updated_at")
    actions.rename(admin, renamed.pk, "For Tuesday")
    chat.run(actions.branch(admin, regenerated.head, actions.Question(regenerated.head.question, offline)))
    Share.objects.create(conversation=shared, with_outputs=True)
    ToolCall.objects.filter(turn__conversation=reviewed).update(verdict="good")
    call_command("demo")
    remaining = set(Conversation.objects.all())
    assert {renamed, regenerated, shared, reviewed} < remaining and untouched not in remaining
    assert (len(remaining), Share.objects.count()) == (9, 1)


@pytest.mark.parametrize("is_hidden", [False, True])
def test_it_runs_for_anyone_on_a_site_that_has_a_model(user, assistant, offline, is_hidden):
    if is_hidden:
        offline.archive()
    call_command("demo", "--user", "owner")
    assert {turn.status for turn in Turn.objects.all()} == {"done"}
    assert not ToolCall.objects.filter(failure="not_allowed").exists()


def test_the_chinese_showcase_has_no_english_words_and_is_the_default_for_a_chinese_admin(admin, as_user):
    client = as_user(admin, accept_language="zh-CN")
    client.get("/")
    call_command("demo")
    assert ToolCall.objects.filter(status="failed").get().output.startswith("找不到城市")
    for conversation in Conversation.objects.all():
        page = client.get(f"/c/{conversation.pk}/replay/").text
        lines = re.findall(r'(?s)data-caption="(.*?)"|<span class="what">(.*?)<span class="bar">', page)
        said = [message.content for message in Message.objects.filter(role__in=["user", "assistant"])]
        assert lines
        assert re.findall("[A-Za-z]{3,}", strip_tags(" ".join([*map("".join, lines), *said]))) == []
    call_command("demo", "--language", "en")
    assert ToolCall.objects.filter(status="failed").get().output.startswith("No such city")
