import re
from datetime import timedelta

from django.utils import timezone

from conversations.models import ToolCall


def log(user, name="echo", ago=timedelta(), **fields):
    return ToolCall.objects.create(
        user=user, name=name, **{"status": "succeeded", "created_at": timezone.now() - ago} | fields
    ).pk


def listed(client, query):
    return [
        int(pk)
        for pk in re.findall(
            r'id="row-(\d+)"', client.get(query if "/" in query else f"/review/?{query}").text
        )
    ]
