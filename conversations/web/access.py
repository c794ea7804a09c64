"""Who may read which calls and turns."""

from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from conversations.models import ToolCall, Turn

REVIEW = "conversations.review"


def visible_calls(user: User) -> QuerySet[ToolCall]:
    if user.has_perm(REVIEW):
        return ToolCall.objects.all()
    return ToolCall.objects.filter(Q(turn=None) | Q(turn__conversation__deleted_at=None), user=user)


def visible_turns(user: User) -> QuerySet[Turn]:
    if user.has_perm(REVIEW):
        return Turn.objects.all()
    return Turn.objects.filter(conversation__owner=user, conversation__deleted_at=None)


for_reviewers = permission_required(REVIEW, raise_exception=True)
