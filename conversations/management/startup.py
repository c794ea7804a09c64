"""Brings the database up to this code's version, before a command uses it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock

from conversations.models import SiteSettings

POSTGRESQL_LOCK = 0x7472_6163


def migrate() -> None:
    """An up-to-date database costs only the check."""
    with _one_process_at_a_time():
        executor = MigrationExecutor(connection)
        _refuse_a_newer_database(executor.loader)
        behind = executor.migration_plan(executor.loader.graph.leaf_nodes())
        if behind or not SiteSettings.objects.exists():  # migrating also creates the built-in rows
            call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    with FileLock(settings.DATA_DIR / "start.lock"), ExitStack() as stack:
        if connection.vendor == "postgresql":
            # A pooler keeps a lock only within a transaction, and migrations have their own.
            holder = stack.enter_context(closing(connection.copy()))
            holder.set_autocommit(False)
            holder.cursor().execute(
                "SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; "
                f"SELECT pg_advisory_xact_lock({POSTGRESQL_LOCK})"
            )
        yield


def _refuse_a_newer_database(loader: MigrationLoader) -> None:
    unknown = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    if ours := sorted(name for app, name in unknown if app == "conversations"):
        raise ImproperlyConfigured(
            f"A newer Tracechat has upgraded this database (migration {ours[-1]}), and this version could "
            "damage it. Install the newer version, or restore a backup from before the upgrade."
        )
