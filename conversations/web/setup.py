"""The one-time link that creates the first admin."""

from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.crypto import salted_hmac


def is_needed() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def token() -> str:
    """Derived from the secret key, so every process and every start agrees on it."""
    return salted_hmac("first admin", "", algorithm="sha256").hexdigest()[:32]


def link(site: str) -> str | None:
    return f"{site}{reverse('setup')}?token={token()}" if is_needed() else None
