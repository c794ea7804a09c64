"""The one-time link that creates the first admin."""

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.crypto import salted_hmac

from conversations.models import Conversation, Note, ToolCall
from conversations.models.transactions import writing

DEMO_ACCOUNT = "(demo)"


def is_needed() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def adopt_demo_data() -> None:
    """`demo` may run before there is anyone to own its conversations."""
    admin = User.objects.filter(is_superuser=True).order_by("pk").first()
    if admin and (placeholder := User.objects.filter(username=DEMO_ACCOUNT).first()):
        with writing():
            Conversation.objects.filter(owner=placeholder).update(owner=admin)
            Note.objects.filter(owner=placeholder).update(owner=admin)
            ToolCall.objects.filter(decided_by=placeholder).update(decided_by=admin)
            ToolCall.objects.filter(user=placeholder).update(user=admin)
            placeholder.delete()


def token() -> str:
    """Derived from the secret key, so every process and every start agrees on it."""
    return salted_hmac("first admin", "", algorithm="sha256").hexdigest()[:32]


def link(site: str) -> str | None:
    return f"{site}{reverse('setup')}?token={token()}" if is_needed() else None
