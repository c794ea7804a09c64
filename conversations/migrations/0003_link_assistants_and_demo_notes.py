"""Calls held their assistant's name, and `demo` saved its note among the owner's own."""

import json

from django.db import migrations
from django.db.models import OuterRef, Subquery
from django.utils import timezone


def restore_deleted_assistants(apps, schema_editor):
    """Each name in the log whose assistant was deleted gets an archived one, so that the log keeps it."""
    Assistant = apps.get_model("conversations", "Assistant")
    Provider = apps.get_model("conversations", "Provider")
    ToolCall = apps.get_model("conversations", "ToolCall")
    Turn = apps.get_model("conversations", "Turn")

    orphans = ToolCall.objects.filter(turn__assistant=None).exclude(assistant_name="")
    model_by_name = dict(orphans.values_list("assistant_name", "model").distinct())
    if not model_by_name:
        return
    now = timezone.now()
    provider = Provider.objects.create(name="Deleted", archived_at=now)
    for name, model in model_by_name.items():
        # Whether it kept its prompt private is no longer known.
        assistant = Assistant.objects.create(
            name=name, provider=provider, model=model, prompt_is_private=True, archived_at=now
        )
        turns = orphans.filter(assistant_name=name).values("turn")
        Turn.objects.filter(pk__in=turns).update(assistant=assistant)


def link_calls(apps, schema_editor):
    ToolCall = apps.get_model("conversations", "ToolCall")
    Turn = apps.get_model("conversations", "Turn")

    of_turn = Turn.objects.filter(pk=OuterRef("turn")).values("assistant")
    ToolCall.objects.exclude(assistant_name="").update(assistant=Subquery(of_turn))


def link_demo_notes(apps, schema_editor):
    Note = apps.get_model("conversations", "Note")
    ToolCall = apps.get_model("conversations", "ToolCall")

    scripted = "take an umbrella to Shenzhen on Friday"
    arguments = json.dumps({"title": scripted, "text": scripted})
    saves = ToolCall.objects.filter(origin="demo", name="save_note", status="succeeded", arguments=arguments)
    for call in saves.select_related("turn"):
        notes = Note.objects.filter(owner=call.user_id, text=scripted, created_at__gte=call.created_at)
        if note := notes.filter(demo=None).order_by("pk").first():
            note.demo_id = call.turn.conversation_id
            note.save()


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_safe_defaults")]

    operations = [
        migrations.RunPython(restore_deleted_assistants),
        migrations.RunPython(link_calls),
        migrations.RunPython(link_demo_notes),
    ]
