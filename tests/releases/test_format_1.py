"""Data written by the first release opens, whole, after migrating.

format_1/ was made by running that release. `rows.jsonl` is its `dumpdata`; `requests.json` has a digest of
the messages that it sent in each round, and `export.json` is its export of the first conversation.
"""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from conversations.inspector import requests
from conversations.models import (
    Assistant,
    Attachment,
    Conversation,
    Message,
    Note,
    Provider,
    Share,
    SiteSettings,
    ToolCall,
    Trace,
    Turn,
)
from tests.conftest import KEY, Chat
from tests.support.log import listed

DATA = Path(__file__).with_name("format_1")
ROWS = [json.loads(line) for line in (DATA / "rows.jsonl").read_text(encoding="utf-8").splitlines()]
RELEASED = [("conversations", "0001_initial")]


def load_as_released():
    """Migrations do not run backwards, so the tables are made afresh."""
    with connection.schema_editor() as editor:
        for model in apps.get_app_config("conversations").get_models():
            editor.delete_model(model)
    executor = MigrationExecutor(connection)
    executor.recorder.migration_qs.filter(app="conversations").delete()
    then = MigrationExecutor(connection).migrate(RELEASED).apps
    with transaction.atomic():
        then.get_model("auth.Group").objects.all().delete()
        for row in ROWS:
            insert(then.get_model(row["model"]), row)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), then.get_models()):
            cursor.execute(statement)


def insert(model, row):
    fields = [field for field in model._meta.concrete_fields if field.name in row["fields"]]
    values = {field.attname: field.to_python(row["fields"][field.name]) for field in fields}
    saved = model.objects.create(pk=row["pk"], **values)
    if groups := row["fields"].get("groups"):
        saved.groups.set(groups)


@pytest.fixture
def released(transactional_db):
    load_as_released()
    call_command("migrate", verbosity=0)
    return User.objects.get(username="owner")


def titled(title):
    return Conversation.objects.get(title=title)


def test_the_data_has_every_table_and_status_of_its_release():
    state = MigrationLoader(None).project_state(RELEASED)
    for model in state.apps.get_app_config("conversations").get_models():
        rows = [row["fields"] for row in ROWS if row["model"] == model._meta.label_lower]
        assert rows, model
        if "status" in rows[0]:
            assert {row["status"] for row in rows} == set(dict(model._meta.get_field("status").choices))


def test_every_stored_value_is_still_there(released):
    for row in ROWS:
        saved = apps.get_model(row["model"]).objects.get(pk=row["pk"])
        for field in saved._meta.concrete_fields:
            if field.name in row["fields"] and field.name != "assistant":
                assert getattr(saved, field.attname) == field.to_python(row["fields"][field.name]), (
                    row,
                    field,
                )
    assert Provider.objects.get(name="Scripted").endpoint().key == KEY


def test_old_ratings_keep_their_order_and_old_prices_get_no_currency(released):
    assert Turn.objects.exclude(rating=0).exists()
    assert all(turn.rated_at == (turn.created_at if turn.rating else None) for turn in Turn.objects.all())
    assert SiteSettings.load().currency == ""


def test_requests_and_exports_are_rebuilt_as_they_were(released, as_user):
    digests = {}
    for trace in map(Trace.of, Turn.objects.all()):
        for round_ in trace.rounds:
            messages = json.dumps(requests.body_of(round_, trace)["messages"])
            digests[str(round_.pk)] = hashlib.sha256(messages.encode()).hexdigest()[:16]
    assert digests == json.loads((DATA / "requests.json").read_text())
    exported = as_user(released).get(f"{titled('Every outcome').get_absolute_url()}export.json")
    assert exported.json() == json.loads((DATA / "export.json").read_text(encoding="utf-8"))


def test_every_page_opens_and_links_stay_public(released, as_user, client):
    for conversation in Conversation.objects.filter(deleted_at=None):
        for page in ("", "replay/", "share/", "export.html", "export.md"):
            assert as_user(conversation.owner).get(conversation.get_absolute_url() + page).status_code == 200
    console = as_user(User.objects.get(username="reviewer"))
    for call in ToolCall.objects.all():
        assert call.name in console.get(f"/review/calls/{call.pk}/").text
    for link in Share.objects.all():
        assert "The <strong>first</strong> answer." in client.get(link.get_absolute_url()).text
    with_files = Share.objects.get(with_outputs=True).get_absolute_url()
    image = Attachment.objects.get(name="北京.png")
    assert client.get(f"{with_files}files/{image.pk}/").content.startswith(b"\x89PNG")


def test_calls_find_their_renamed_or_deleted_assistant(released, as_user):
    console = as_user(User.objects.get(username="reviewer"))
    of_either_name = [row for row in ROWS if row["fields"].get("assistant") in ("Before renaming", "Support")]
    assert len(listed(console, "when=all&assistant=Support")) == len(of_either_name)
    figures = console.get("/review/dashboard/?when=all&assistant=Deleted+since").context
    assert (figures["tools"][0]["calls"], figures["tokens"]["model"][0]["input"]) == (1, 7)
    assert "Deleted since" not in map(str, Assistant.available())
    assert [note.title for note in Note.objects.filter(demo=None)] == ["伞"]


def test_unfinished_turns_carry_on(released, provider):
    chat = Chat(released, None, ThreadPoolExecutor(1))
    Provider.objects.filter(kind="stored").update(base_url=provider.url)
    waiting = titled("Waits for approval").head.calls.get()
    assert chat.decide(waiting).calls[0].status == "succeeded"
    assert chat.run(titled("Cut by a crash").head).calls[0].status == "interrupted"
    assert chat.run(titled("Still queued").head).answer == "OK."


def test_reasoning_leaves_old_answers_and_only_imported_turns_stop_being_stopped(transactional_db):
    load_as_released()
    answer = Message.objects.filter(role="assistant").earliest("pk").pk
    Message.objects.filter(pk=answer).update(content="<think>\nHm\n</think>\n\nHi", reasoning="")
    Turn.objects.filter(status="done").update(status="stopped")
    call_command("migrate", verbosity=0)
    assert Message.objects.values_list("content", "reasoning").get(pk=answer) == ("Hi", "Hm")
    origins = Turn.objects.values_list("conversation__origin", flat=True)
    assert set(origins.filter(status="done")) == {"import"} and "import" not in origins.filter(
        status="stopped"
    )
