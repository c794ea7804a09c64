"""The one-time link that creates the first admin."""

import secrets

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from conversations.models import Conversation, Note, SiteSettings, ToolCall
from conversations.models.accounts import DEMO_ACCOUNT
from conversations.models.transactions import writing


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


def link(site: str) -> str | None:
    """The same in every process and at every start, until it is used. The next one differs."""
    if not is_needed():
        return None
    SiteSettings.objects.filter(setup_nonce="").update(setup_nonce=secrets.token_hex(16))
    return f"{site}{reverse('setup')}?token={_token(SiteSettings.load().setup_nonce)}"


def is_valid(token: str) -> bool:
    nonce = SiteSettings.load().setup_nonce
    return bool(nonce) and constant_time_compare(token, _token(nonce))


def use(token: str) -> bool:
    """Of two people who hold the link, only one gets True."""
    return is_valid(token) and retire_link()


def retire_link() -> bool:
    return bool(SiteSettings.objects.exclude(setup_nonce="").update(setup_nonce=""))


def _token(nonce: str) -> str:
    return salted_hmac("first admin", nonce, algorithm="sha256").hexdigest()[:32]
