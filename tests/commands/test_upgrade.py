import json
import re
import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from tests.support.site import manage


@pytest.fixture
def old_site(tmp_path):
    """The settings of a site whose database is at the first release."""
    env = {"TRACECHAT_DATA_DIR": tmp_path, "DATABASE_URL": ""}
    assert manage("migrate", "conversations", "0001", **env).returncode == 0
    return env


def migrations_in(file):
    with closing(sqlite3.connect(file)) as database:
        return [
            name
            for (name,) in database.execute("SELECT name FROM django_migrations WHERE app = 'conversations'")
        ]


def test_serve_copies_a_sqlite_database_before_migrating_it_and_says_where(servers, old_site, tmp_path):
    server = servers(**old_site)
    (copy,) = (tmp_path / "backups").iterdir()
    assert str(copy) in server.log and copy.stat().st_mode & 0o077 == 0
    assert migrations_in(copy) == ["0001_initial"] != migrations_in(tmp_path / "tracechat.sqlite3")
    assert str(copy) in manage("purge", "--deleted", **old_site).stdout
    assert list((tmp_path / "backups").iterdir()) == [copy]


def test_the_migrate_command_copies_it_too_unless_it_only_plans(old_site, tmp_path):
    assert manage("migrate", "--plan", **old_site).returncode == 0
    assert not (tmp_path / "backups").exists()
    run = manage("migrate", **old_site)
    (copy,) = (tmp_path / "backups").iterdir()
    assert str(copy) in run.stderr
    assert migrations_in(copy) == ["0001_initial"] != migrations_in(tmp_path / "tracechat.sqlite3")


def test_a_new_database_is_not_copied(tmp_path):
    assert manage("ask", "Hi", TRACECHAT_DATA_DIR=tmp_path, DATABASE_URL="").returncode == 0
    assert not (tmp_path / "backups").exists()


def test_without_a_copy_nothing_is_migrated(old_site, tmp_path):
    (tmp_path / "backups").touch()
    run = manage("serve", "--port", 0, **old_site)
    assert run.returncode == 1 and "was not upgraded" in run.stderr
    assert migrations_in(tmp_path / "tracechat.sqlite3") == ["0001_initial"]


def test_code_older_than_its_database_refuses_to_start(transactional_db):
    recorder = MigrationRecorder(connection)
    recorder.record_applied("conversations", "9999_from_the_future")
    try:
        served = manage("serve", "--port", 0)
        asked = manage("ask", "Hi", "--json")
    finally:
        recorder.record_unapplied("conversations", "9999_from_the_future")
    assert served.returncode == 1 and re.fullmatch(
        r"Error: A newer Tracechat .*9999_from_the_future.*\n", served.stderr
    )
    assert "A newer Tracechat" in json.loads(asked.stdout)["error"]
