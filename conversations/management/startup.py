"""Brings the database up to this code's version, before a command uses it."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from filelock import FileLock

from conversations.models import SiteSettings

POSTGRESQL_LOCK = 0x7472_6163


def migrate() -> None:
    """An up-to-date database costs only the check."""
    with _one_process_at_a_time():
        executor = MigrationExecutor(connection)
        _refuse_a_newer_database(executor.loader)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if executor.loader.applied_migrations and connection.vendor == "sqlite":
                print(
                    f"Upgrading the database. A copy of it as it was is in {_copy_sqlite()}", file=sys.stderr
                )
            call_command("migrate", verbosity=0, skip_checks=True)
        elif not SiteSettings.objects.exists():  # migrating also creates the built-in rows
            call_command("migrate", verbosity=0, skip_checks=True)


def copies() -> list[Path]:
    return sorted((settings.DATA_DIR / "backups").glob("*.sqlite3"))


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    with FileLock(settings.DATA_DIR / "start.lock"), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"SET lock_timeout = 0; SELECT pg_advisory_lock({POSTGRESQL_LOCK})")
        yield
        if connection.vendor == "postgresql":
            cursor.execute(f"RESET lock_timeout; SELECT pg_advisory_unlock({POSTGRESQL_LOCK})")


def _refuse_a_newer_database(loader: MigrationLoader) -> None:
    unknown = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    if ours := sorted(name for app, name in unknown if app == "conversations"):
        raise ImproperlyConfigured(
            f"A newer Tracechat has upgraded this database (migration {ours[-1]}), and this version could "
            "damage it. Install the newer version, or restore a backup from before the upgrade."
        )


def _copy_sqlite() -> Path:
    copy: Path = settings.DATA_DIR / "backups" / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    unfinished = copy.with_suffix(".partial")
    try:
        copy.parent.mkdir(mode=0o700, exist_ok=True)
        unfinished.touch(mode=0o600)
        with closing(sqlite3.connect(unfinished)) as target:
            connection.connection.backup(target)
    except (OSError, sqlite3.Error) as error:
        if unfinished.exists():
            unfinished.unlink()
        raise ImproperlyConfigured(
            f"The database was not upgraded, because it could not first be copied to {copy.parent} ({error})."
        ) from None
    return unfinished.rename(copy)
