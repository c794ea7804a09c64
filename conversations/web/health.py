import secrets
import shutil

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse

from conversations.models import Snapshot
from conversations.models.transactions import ran_out_of_space, writing
from conversations.web import thread_pools
from conversations.web.http import plain_text

MIN_FREE_BYTES = 1_000_000
TRIAL_BYTES = 100_000


@thread_pools.urgent
@login_not_required
def check(request: HttpRequest) -> HttpResponse:
    """A database that cannot be read or written raises, which makes a 503."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    if connection.vendor == "sqlite" and shutil.disk_usage(settings.DATA_DIR).free < MIN_FREE_BYTES:
        return plain_text("The disk is full.", 503)
    if ran_out_of_space.is_set():
        _try_writing()
        ran_out_of_space.clear()
    return plain_text("ok")


def _try_writing() -> None:
    trial = Snapshot.of(secrets.token_hex(TRIAL_BYTES // 2))
    with writing():
        Snapshot.store([trial])
        trial.delete()
