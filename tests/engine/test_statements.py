"""The precompiled writes leave the rows that the ORM would."""

import copy

import pytest

from conversations.models import Message, Round, ToolCall, Turn, statements
from tests.support.provider import calls, usage


def stored(row):
    return type(row).objects.filter(pk=row.pk).values().get() | {"id": None}


@pytest.fixture
def recorded(chat, provider):
    provider.will([usage(1, 2), *calls(("rich", {"label": "北京"}))])
    return chat.ask()


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (Turn, {"submit_key": "other", "error": "a\0b"}),
        (Message, {"position": 99, "private": {"a": ["\ud83d"]}}),
        (Round, {"message": None, "draft": {"text": "北京"}}),
        (ToolCall, {"result": None, "duration_ms": 0.5, "approved": False}),
    ],
)
def test_inserting_and_updating(recorded, model, changes):
    original = model.objects.earliest("pk")
    new = copy.copy(original)
    for name, value in changes.items():
        setattr(new, name, value)

    new.pk = None
    new.save()
    by_the_orm = stored(new)
    new.delete()
    statements.insert(new)
    assert stored(new) == by_the_orm

    new.delete()
    new.pk = original.pk
    assert statements.update([new], tuple(changes), "1 = 0") == 0
    assert statements.update([new], tuple(changes)) == 1 and stored(new) == by_the_orm
