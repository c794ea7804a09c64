import secrets

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from conversations.models.fields import CleanText


def new_token() -> str:
    return secrets.token_urlsafe(24)


class Share(models.Model):
    """A link to a copy of a conversation, made at the moment of sharing."""

    token = models.CharField(max_length=32, unique=True, default=new_token)
    conversation = models.ForeignKey(
        "Conversation", models.CASCADE, related_name="shares", verbose_name=_("conversation")
    )
    is_public = models.BooleanField(_("opens without signing in"), default=False)
    with_outputs = models.BooleanField(_("with tool outputs"))
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    expires_at = models.DateTimeField(_("expires"), null=True)
    # JSON, written and read by sharing/frozen.py.
    frozen = CleanText()

    class Meta:
        verbose_name = _("share link")
        verbose_name_plural = _("share links")

    def __str__(self) -> str:
        return f"{self.token[:6]}…"

    def get_absolute_url(self) -> str:
        return reverse("shared", args=[self.token])

    @classmethod
    def live(cls) -> models.QuerySet["Share"]:
        unexpired = models.Q(expires_at=None) | models.Q(expires_at__gt=timezone.now())
        return cls.objects.filter(
            unexpired, conversation__deleted_at=None, conversation__owner__is_active=True
        )
