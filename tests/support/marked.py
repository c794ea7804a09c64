"""Conversations for the tests of sources, and what their marks say."""

import io
import json

from conversations.interchange.importing import import_file
from conversations.models import Trace

ORDER = {
    "order_id": "A1013",
    "delivered_on": "2026-12-29",
    "items": [
        {"sku": "RC-3L", "item": "Rice cooker", "price": 899.00},
        {"sku": "ST-24", "item": "Steamer tray", "price": 45.00},
        {"sku": "SP-08", "item": "Spoon set", "price": 45.00},
    ],
}


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def asks(text):
    return [{"role": "user", "content": text}]


def answers(text):
    return [{"role": "assistant", "content": text}]


def looks_up(result, arguments=None, tool="get_order"):
    function = {"name": tool, "arguments": as_text(arguments or {})}
    return [
        {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
        {"role": "tool", "tool_call_id": "1", "content": as_text(result)},
    ]


def imported(user, *steps, prompt="", **request):
    messages = [{"role": "system", "content": prompt}, *(message for step in steps for message in step)]
    (conversation,) = import_file(user, io.BytesIO(json.dumps({"messages": messages, **request}).encode()))
    return Trace.load(list(conversation.turns.order_by("depth")))


def kinds(row):
    """Of a turn or a call: each marked value, and the kind of its likeliest place."""
    return {mark["text"]: mark["found"][0]["kind"] if mark["found"] else "none" for mark in row.marks or []}
