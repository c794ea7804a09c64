"""Whether a call may run now. Every path that runs a tool asks here, at the moment of running.

Accounts and assistants are read afresh each time, since a call may have waited for days.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from conversations import toolbox
from conversations.llm.request import Json
from conversations.models import Conversation, ToolCall, Turn
from conversations.models.accounts import is_deactivated
from conversations.repeats import OtherVersions
from tools.definition import Tool


@dataclass(frozen=True)
class Ruling:
    # Why the call must not run, as the model is told. Empty if it may.
    refusal: str = ""
    needs_approval: bool = False
    # The earlier runs that whoever approves must be shown.
    repeats: Json | None = None


def rule_on(calls: Sequence[ToolCall]) -> list[Ruling]:
    """The calls of one turn, or one manual run."""
    if not calls:
        return []
    if calls[0].turn_id is None:
        user = User.objects.get(pk=calls[0].user_id)
        allowed = toolbox.everything() if user.is_staff else {}
        return [_rule(call, user, allowed, None) for call in calls]
    turn = Turn.objects.select_related("assistant__provider", "conversation__owner").get(pk=calls[0].turn_id)
    if turn.stop_requested:  # its worker may not have heard yet
        return [Ruling(refusal="Not run: the user stopped the turn.") for _ in calls]
    if has_lost_its_assistant(turn):
        return [Ruling(refusal="Not run: this assistant is no longer available.") for _ in calls]
    allowed = tools_of(turn)
    other_versions = OtherVersions(turn)
    return [_rule(call, turn.conversation.owner, allowed, other_versions) for call in calls]


def tools_of(turn: Turn) -> dict[str, Tool]:
    """Those that were switched on for the message, and that its assistant still offers to its user."""
    if turn.assistant is None or has_lost_its_assistant(turn):
        return {}
    offered = toolbox.offered(turn.assistant, turn.conversation.owner)
    return {name: offered[name] for name in turn.tools if name in offered}


def has_lost_its_assistant(turn: Turn) -> bool:
    if turn.assistant is None:
        return True
    # `demo` also works on a site that hides the offline assistant from its users.
    is_showcase = turn.conversation.origin == Conversation.Origin.DEMO and turn.assistant.provider.is_demo
    return turn.assistant.is_withdrawn and not is_showcase


def _rule(call: ToolCall, user: User, allowed: dict[str, Tool], others: OtherVersions | None) -> Ruling:
    if is_deactivated(user):
        return Ruling(refusal="Not run: the user's account has been deactivated.")
    if (tool := allowed.get(call.name)) is None:
        return Ruling(refusal=f"Not run: the tool {call.name} is no longer offered to this user.")
    if call.approved:
        return Ruling(repeats=call.repeats)
    repeats = others.runs_repeated_by(call) if others and not tool.idempotent else None
    return Ruling(needs_approval=tool.needs_approval or repeats is not None, repeats=repeats)
