"""Fills in what a system prompt asks about the moment and the person."""

import re
from zoneinfo import ZoneInfo

from conversations.models import Turn

PLACEHOLDER = re.compile(r"\{\{ *(date|weekday|user|time_zone) *\}\}")


def filled_in(prompt: str, turn: Turn) -> str:
    """There is no clock time: a prompt that changed with each message could never be cached."""
    if "{{" not in prompt:
        return prompt
    user = turn.conversation.owner
    sent_at = turn.created_at.astimezone(ZoneInfo(turn.time_zone))
    values = {
        "date": f"{sent_at:%Y-%m-%d}",
        "weekday": f"{sent_at:%A}",
        "user": user.get_full_name() or user.username,
        "time_zone": turn.time_zone,
    }
    return PLACEHOLDER.sub(lambda match: values[match[1]], prompt)
