import sqlite3
import subprocess
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from conversations import actions, erasure
from conversations.models import Conversation
from tests.support.provider import calls
from tests.support.visitor import Visitor

SECRET = "13800138000"
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="It reads SQLite's files")


def is_on_disk(text):
    """In another process, since closing the file here would release SQLite's locks on it."""
    database = Path(connection.settings_dict["NAME"])
    files = database.parent.glob(f"{database.name}*")
    return subprocess.run(["grep", "--quiet", text, *files]).returncode == 0


def test_the_age_of_a_deleted_conversation_counts_from_its_deletion(chat):
    chat.ask()
    Conversation.objects.update(updated_at=timezone.now() - timedelta(days=90))
    actions.delete(chat.user, chat.pk)
    call_command("purge", "--deleted", "--older-than", "30")
    assert Conversation.objects.exists()
    Conversation.objects.update(deleted_at=timezone.now() - timedelta(days=31))
    call_command("purge", "--deleted", "--older-than", "30")
    assert not Conversation.objects.exists()


@on_sqlite
def test_text_leaves_the_disk_while_a_slow_export_runs(servers, chat, provider, reviewer):
    for _ in range(4):
        chat.pk = uuid.uuid4()
        provider.will(calls(*[("awkward", {"kind": "long", "size": 50_000})] * 64))
        chat.ask()
    chat.pk = uuid.uuid4()
    provider.will(calls(("echo", {"text": SECRET})))
    chat.ask(SECRET)
    actions.delete(chat.user, chat.pk)
    http = Visitor(servers(), reviewer).http
    with http.stream("GET", "/review/export/conversations/", headers={"Accept-Encoding": "identity"}):
        assert is_on_disk(SECRET)
        call_command("purge", "--deleted")
        assert not is_on_disk(SECRET)


@on_sqlite
def test_it_does_not_say_erased_while_another_reader_keeps_the_text(chat, monkeypatch, capsys):
    monkeypatch.setattr(erasure, "SCRUB_SECONDS", 0)
    chat.ask(SECRET)
    reader = sqlite3.connect(connection.settings_dict["NAME"])
    reader.execute("BEGIN").execute("SELECT * FROM auth_user").fetchall()
    with pytest.raises(CommandError, match="still in the database's files"):
        call_command("purge", "--user", "owner")
    assert "Erased" not in capsys.readouterr().out and is_on_disk(SECRET)
    reader.close()
    call_command("purge", "--user", "owner")
    assert not is_on_disk(SECRET)
