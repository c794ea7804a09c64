from django.db import connection
from django.db.models import QuerySet

from conversations.models import Conversation, Round, Snapshot
from conversations.models.transactions import writing

# Small transactions, so that a running server is not locked out.
BATCH = 20


def erase(conversations: QuerySet[Conversation]) -> None:
    while batch := list(conversations.values_list("pk", flat=True)[:BATCH]):
        with writing():
            Conversation.objects.filter(pk__in=batch).delete()
    unused = Snapshot.objects.all()
    for use in ("prompt", "tools", "options"):
        unused = unused.exclude(pk__in=Round.objects.values(use))
    with writing():
        unused.delete()  # an imported system prompt is its owner's text too
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the write-ahead log still holds the old pages
