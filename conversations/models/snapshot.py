import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.db import connection, models


class Snapshot(models.Model):
    """A prompt, a list of tool schemas or a set of options as it was sent, stored once."""

    id = models.CharField(primary_key=True, max_length=32)
    # Text, because jsonb reorders keys.
    json = models.TextField()

    @classmethod
    def of(cls, value: object) -> "Snapshot":
        text = json.dumps(value)
        snapshot = cls(id=hashlib.sha256(text.encode()).hexdigest()[:32], json=text)
        snapshot.value = value
        return snapshot

    @classmethod
    def store(cls, snapshots: Iterable["Snapshot"]) -> None:
        sql = f"INSERT INTO {cls._meta.db_table} (id, json) VALUES (%s, %s) ON CONFLICT DO NOTHING"
        with connection.cursor() as cursor:
            cursor.executemany(sql, [(snapshot.id, snapshot.json) for snapshot in snapshots])

    @cached_property
    def value(self) -> Any:
        return json.loads(self.json)
