import io
import json
import random
from itertools import combinations

import pytest
from django.db import connection

from conversations.interchange.importing import import_file
from conversations.models import ToolCall
from conversations.review.filters import LogFilter


@pytest.mark.skipif(
    connection.vendor != "sqlite", reason="PostgreSQL plans by statistics, so it takes a large log"
)
@pytest.mark.parametrize("period", ["week", "all"])
def test_any_pair_of_filters_is_answered_from_an_index_alone(user, period):
    ToolCall.objects.create(user=user, name="echo")
    values = {
        "status": "failed",
        "tool": "*ech*",
        "user": "owner",
        "assistant": "Offline demo",
        "model": "m",
        "slower": "9",
    }
    values |= {
        "verdict": "none",
        "rating": "1",
        "origin": "demo",
        "failure": "timeout",
        "error": "e",
        "flag": "repeated",
    }
    assert LogFilter.base_fields.keys() - values.keys() == {"when", "since", "until", "q", "conversation"}
    for pair in combinations(values.items(), 2):
        found = LogFilter(dict(pair, when=period)).calls().order_by("-created_at", "-pk")
        assert "COVERING INDEX log" in found.values("pk")[:50].explain(), pair


def test_the_longest_names_fit_in_the_indexes(user):
    dice = random.Random(1)

    def rare(length):  # four bytes each, which PostgreSQL cannot compress
        return "".join(chr(dice.randrange(0x20000, 0x2A000)) for _ in range(length))

    asked = {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": rare(9000), "arguments": "{}"}}],
    }
    messages = [asked, {"role": "tool", "tool_call_id": "1", "content": f"Error: {rare(9000)}"}]
    import_file(user, io.BytesIO(json.dumps({"model": rare(9000), "messages": messages}).encode()))
    call = ToolCall.objects.get()
    assert [len(text) for text in (call.name, call.model, call.error_group)] == [200, 200, 100]
