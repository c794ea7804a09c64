import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.contrib.auth.models import User
from django.db import OperationalError, connection, transaction

T = TypeVar("T")
# A long job writes for this long, then leaves SQLite to other writers, some of which only poll for it.
WORK_SECONDS = 0.1
REST_SECONDS = 0.03
POSTGRESQL_DISK_FULL = "53100"
# A host that freezes in a transaction must not keep its turns locked against the others.
POSTGRESQL_LIMITS = "SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL lock_timeout = '5s'"

_sqlite_writer = threading.RLock()
# Set by a write that found no room, and cleared by the health check once there is some.
ran_out_of_space = threading.Event()


@contextmanager
def writing() -> Iterator[None]:
    """A transaction. On SQLite, threads queue here, since its own busy handler polls with long sleeps."""
    queue = connection.vendor == "sqlite"
    if queue and not _sqlite_writer.acquire(timeout=5):
        raise OperationalError("database is locked")
    needs_limits = not (queue or connection.in_atomic_block)
    try:
        with transaction.atomic(savepoint=False):
            if needs_limits:
                with connection.cursor() as cursor:
                    cursor.execute(POSTGRESQL_LIMITS)
            yield
    except OperationalError as error:
        if is_disk_full(error):
            ran_out_of_space.set()
        raise
    finally:
        if queue:
            _sqlite_writer.release()


def lock_user(user: User) -> None:
    """Inside a transaction, makes one user's actions take turns. On SQLite, all writes already do."""
    if connection.features.has_select_for_update:
        User.objects.select_for_update(no_key=True).get(pk=user.pk)


def write_in_steps(steps: Iterable[T], write: Callable[[T], object]) -> None:
    """For work of any size: in short transactions, so that nobody else's write waits long."""
    remaining = deque(steps)
    while remaining:
        with writing():
            deadline = time.monotonic() + WORK_SECONDS
            write(remaining.popleft())
            while remaining and time.monotonic() < deadline:
                write(remaining.popleft())
        if remaining and connection.vendor == "sqlite":
            time.sleep(REST_SECONDS)


def is_disk_full(error: BaseException | None) -> bool:
    """SQLite reports a quota or a limit on a file's size as a failed write."""
    cause = error and error.__cause__
    in_sqlite = getattr(cause, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
    return in_sqlite or getattr(cause, "sqlstate", "") == POSTGRESQL_DISK_FULL
