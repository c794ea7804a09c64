"""Who may read which calls and turns."""

from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from conversations import actions
from conversations.models import ToolCall, Turn

REVIEW = "conversations.review"


def visible_calls(user: User) -> QuerySet[ToolCall]:
    if user.has_perm(REVIEW):
        return ToolCall.objects.all()
    return ToolCall.objects.filter(Q(turn=None) | Q(turn__conversation__deleted_at=None), user=user)


def visible_turn(user: User, pk: int) -> Turn:
    return get_object_or_404(Turn, pk=pk) if user.has_perm(REVIEW) else actions.own_turn(user, pk)


def earlier_turn(user: User, pk: int, depth: int | None) -> Turn:
    """The one at that depth on this turn's branch."""
    conversation = visible_turn(user, pk).conversation
    return get_object_or_404(conversation.turns, pk__in=conversation.tree().path_to(pk), depth=depth)


for_reviewers = permission_required(REVIEW, raise_exception=True)
