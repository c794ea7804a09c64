"""The built-in tools that need the ORM."""

from typing import Annotated

from pydantic import Field

from conversations.models import Conversation, Note
from tools import Context, Result, tool


@tool(needs_approval=True)
def save_note(
    title: Annotated[str, Field(min_length=1, max_length=200)],
    text: Annotated[str, Field(max_length=20_000)],
    context: Context,
) -> Result:
    """Save a note for the user."""
    Note.objects.create(owner=context.user, demo=_demo(context), title=title, text=text)
    return Result({"saved": True, "title": title}, summary=title)


@tool(idempotent=True)
def list_notes(context: Context) -> Result:
    """List the user's saved notes, newest first."""
    notes = Note.objects.filter(owner=context.user, demo=_demo(context)).order_by("-pk")
    rows = [
        {"title": note.title, "text": note.text, "saved": f"{note.created_at:%Y-%m-%d}"} for note in notes
    ]
    return Result(rows, summary=", ".join(row["title"] for row in rows[:10]))


def _demo(context: Context) -> Conversation | None:
    """A demo conversation goes on a projector, so it has notes of its own."""
    conversation: Conversation | None = context.conversation
    if conversation and conversation.origin == Conversation.Origin.DEMO and context.sample_data:
        return conversation
    return None
