"""Reasoning between <think> tags was stored as the answer, and an imported turn without one as stopped."""

import re

from django.db import migrations

THOUGHT = re.compile(r"\s*<think>(.*?)</think>\s*(.*)", re.DOTALL)


def move_reasoning(apps, schema_editor):
    Message = apps.get_model("conversations", "Message")

    tagged = Message.objects.filter(role="assistant", reasoning="", content__contains="</think>")
    for pk in list(tagged.values_list("pk", flat=True)):
        message = Message.objects.filter(pk=pk)
        if found := THOUGHT.fullmatch(message.get().content):
            message.update(reasoning=found[1].strip(), content=found[2])


def finish_imported_turns(apps, schema_editor):
    Turn = apps.get_model("conversations", "Turn")

    # A turn that was sent here, carrying an import on, has been claimed or names its tools.
    imported = Turn.objects.filter(conversation__origin="import", assistant=None, epoch=0, tools=[])
    imported.filter(status="stopped").update(status="done")


class Migration(migrations.Migration):
    dependencies = [("conversations", "0005_provider_details")]

    operations = [migrations.RunPython(move_reasoning), migrations.RunPython(finish_imported_turns)]
