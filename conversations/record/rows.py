"""Builds the record's rows, with their numbering and the copies that the log keeps."""

from django.contrib.auth.models import User
from django.utils import timezone

from conversations.llm.request import Json
from conversations.models import Conversation, Message, Round, Snapshot, ToolCall, Turn, statements

# Names are in the log's indexes, whose entries PostgreSQL holds to 2,700 bytes.
MAX_NAME_CHARS = 200
IMPORT_AUTHOR = "import"


def begin_turn(turn: Turn, conversation: Conversation, parent: Turn | None, text: str) -> Message:
    """Places a turn in its conversation, and returns its first message."""
    turn.conversation = conversation
    turn.parent = parent
    if parent:
        turn.depth = parent.depth + 1
        if parent.assistant_id == turn.assistant_id:  # the same model still cannot fit them
            turn.skipped_turns = parent.skipped_turns
    return Message(turn=turn, position=0, role=Message.Role.USER, content=text)


def save_as_head(turn: Turn, question: Message) -> None:
    """Inside a transaction."""
    statements.insert(turn)
    question.turn_id = turn.pk
    statements.insert(question)
    conversation = turn.conversation
    conversation.head = turn
    conversation.assistant = turn.assistant
    conversation.updated_at = timezone.now()
    statements.update([conversation], ("head", "assistant", "updated_at"))


def options(
    author: str,
    api: str = "chat",
    base_url: str = "",
    private_prompt: bool = False,
    request: Json | None = None,
    hosted_tools: list[Json] | None = None,
    answer_schema: Json | None = None,
) -> Json:
    """All that a request needs besides its prompt, tools and history. It never holds the key."""
    return {
        "api": api,
        "base_url": base_url,
        "author": author,
        "private_prompt": private_prompt,
        "request": request or {},
        "hosted_tools": hosted_tools or [],
        "answer_schema": answer_schema,
    }


def new_round(
    turn: Turn, model: str, prompt: Snapshot, tools: Snapshot, options: Snapshot, message_count: int
) -> Round:
    """A request that was sent with the first `message_count` of the turn's messages."""
    return Round(
        turn=turn,
        model=model[:MAX_NAME_CHARS],
        prompt=prompt,
        tools=tools,
        options=options,
        structured=options.value["answer_schema"] is not None,
        message_count=message_count,
    )


def new_reply(round_: Round, text: str, reasoning: str, private: Json | None = None) -> Message:
    return Message(
        turn=round_.turn,
        position=round_.message_count,
        role=Message.Role.ASSISTANT,
        content=text,
        reasoning=reasoning,
        author=round_.options.value["author"],
        private=private or None,
    )


def new_call(
    round_: Round, position: int, provider_id: str, name: str, arguments: str, freeform: bool, origin: str
) -> ToolCall:
    turn = round_.turn
    return ToolCall(
        turn=turn,
        round=round_,
        position=position,
        user_id=turn.conversation.owner_id,
        assistant_id=turn.assistant_id,
        model=round_.model,
        rating=turn.rating,
        origin=origin,
        provider_id=provider_id,
        name=name[:MAX_NAME_CHARS],
        arguments=arguments,
        freeform=freeform,
        status=ToolCall.Status.QUEUED,
    )


def new_manual_call(user: User, key: str, name: str, arguments: str, freeform: bool) -> ToolCall:
    """A run from the playground, which belongs to no turn."""
    return ToolCall(
        user=user,
        origin=ToolCall.Origin.MANUAL,
        provider_id=key,
        name=name,
        arguments=arguments,
        freeform=freeform,
        status=ToolCall.Status.RUNNING,
    )


def decision(user: User, approved: bool, reason: str = "") -> Json:
    """The fields of a call that say who approved or denied it."""
    return {
        "approved": approved,
        "decided_by": user,
        "decided_at": timezone.now(),
        "denial_reason": "" if approved else reason,
    }
