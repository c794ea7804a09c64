from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from conversations.models import SiteSettings

POSTGRESQL_LOCK = 0x7472_6163


def migrate() -> None:
    """Processes that start together take turns, and an up-to-date database costs only the check."""
    with FileLock(settings.DATA_DIR / "start.lock"), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"SET lock_timeout = 0; SELECT pg_advisory_lock({POSTGRESQL_LOCK})")
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()) or not SiteSettings.objects.exists():
            call_command("migrate", verbosity=0, skip_checks=True)
        if connection.vendor == "postgresql":
            cursor.execute(f"RESET lock_timeout; SELECT pg_advisory_unlock({POSTGRESQL_LOCK})")
