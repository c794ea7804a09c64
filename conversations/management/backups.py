"""Copies a SQLite database before any command migrates it."""

import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone


def copy_before_migrating(plan: Sequence[object], **kwargs: Any) -> None:
    if plan and connection.vendor == "sqlite" and MigrationRecorder(connection).applied_migrations():
        print(f"Upgrading the database. A copy of it as it was is in {_copy_sqlite()}", file=sys.stderr)


def copies() -> list[Path]:
    return sorted((settings.DATA_DIR / "backups").glob("*.sqlite3"))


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
