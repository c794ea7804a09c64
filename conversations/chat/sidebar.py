from datetime import datetime, timedelta

from django import template
from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from conversations.llm.request import Json
from conversations.llm.text import clean
from conversations.models import Conversation, Message
from conversations.models.conversation import ONLY_IMPORTED

PAGE_SIZE = 30
register = template.Library()


@register.inclusion_tag("chat/conversation_list.html", takes_context=True)
def conversation_list(context: template.Context) -> Json:
    return listing(context["user"]) | {"current": context.get("conversation")}


def listing(user: User, search: str = "", offset: int = 0) -> Json:
    conversations = Conversation.of(user).order_by("-updated_at").only("title", "updated_at", "origin")
    conversations = conversations.annotate(state=F("head__status"))
    if search := clean(search.strip()[:200]):
        said = Message.objects.filter(turn__conversation=OuterRef("pk"), role__in=["user", "assistant"])
        conversations = conversations.filter(
            Q(title__holds=search) | Exists(said.filter(content__holds=search))
        )
    else:
        conversations = conversations.exclude(ONLY_IMPORTED)
    # One row before the page is read too, to tell whether the page begins with a new heading.
    rows = list(conversations[max(0, offset - 1) : offset + PAGE_SIZE + 1])
    previous = day_heading(rows.pop(0).updated_at) if offset and rows else ""
    entries = []
    for conversation in rows[:PAGE_SIZE]:
        heading = day_heading(conversation.updated_at)
        entries.append(("" if heading == previous else heading, conversation))
        previous = heading
    return {
        "entries": entries,
        "search": search,
        "imported": 0 if search else Conversation.of(user).filter(ONLY_IMPORTED).count(),
        "next": offset + PAGE_SIZE if len(rows) > PAGE_SIZE else None,
    }


def day_heading(moment: datetime) -> str:
    day = timezone.localdate(moment)
    today = timezone.localdate()
    if today - day < timedelta(days=7):
        return {0: _("Today"), 1: _("Yesterday")}.get(max(0, (today - day).days), _("Last 7 days"))
    return date_format(day, "YEAR_MONTH_FORMAT")
