import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError, connection, transaction

_sqlite_writer = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    """A transaction. On SQLite, threads queue here, since its own busy handler polls with long sleeps."""
    queue = connection.vendor == "sqlite"
    if queue and not _sqlite_writer.acquire(timeout=5):
        raise OperationalError("database is locked")
    try:
        with transaction.atomic(savepoint=False):
            yield
    finally:
        if queue:
            _sqlite_writer.release()
