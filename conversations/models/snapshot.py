import hashlib
import json
from typing import Any

from django.db import models


class Snapshot(models.Model):
    """A prompt, a list of tool schemas or a set of options as it was sent, stored once."""

    id = models.CharField(primary_key=True, max_length=32)
    # Text, because jsonb reorders keys.
    json = models.TextField()

    @classmethod
    def of(cls, value: object) -> "Snapshot":
        text = json.dumps(value)
        return cls(id=hashlib.sha256(text.encode()).hexdigest()[:32], json=text)

    @property
    def value(self) -> Any:
        return json.loads(self.json)
