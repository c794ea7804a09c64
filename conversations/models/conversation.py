import uuid

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from conversations.models.fields import CleanText
from conversations.models.tree import Tree

TITLE_LENGTH = 80
# Not yet carried on. A log may hold hundreds, so these have a list of their own.
ONLY_IMPORTED = models.Q(origin="import", assistant=None)


class Conversation(models.Model):
    class Origin(models.TextChoices):
        CHAT = "chat", _("Chat")
        IMPORT = "import", _("Imported")
        DEMO = "demo", _("Demo data")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Deleting an account must not take the log with it: deactivate it, or run `purge` first.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, db_index=False, verbose_name=_("user")
    )
    assistant = models.ForeignKey("Assistant", models.PROTECT, null=True, verbose_name=_("assistant"))
    title = CleanText(_("title"))
    head = models.ForeignKey("Turn", models.SET_NULL, null=True, related_name="+")
    origin = models.CharField(_("origin"), max_length=8, choices=Origin, default=Origin.CHAT)
    updated_at = models.DateTimeField(_("updated"), default=timezone.now)
    deleted_at = models.DateTimeField(_("deleted"), null=True)
    # Of an imported conversation's content, by which a second import of it is recognised.
    fingerprint = models.CharField(max_length=64, blank=True)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")
        constraints = [
            models.UniqueConstraint(
                fields=["fingerprint", "owner"], condition=~models.Q(fingerprint=""), name="imported_once"
            )
        ]
        indexes = [
            models.Index(fields=["owner", "-updated_at"], name="sidebar"),
            # The admin's list, the export of conversations, and `purge`.
            models.Index(fields=["updated_at"], name="conversations_by_age"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.pk])

    @classmethod
    def of(cls, user: User) -> models.QuerySet["Conversation"]:
        return cls.objects.filter(owner=user, deleted_at=None)

    @staticmethod
    def title_from(text: str) -> str:
        line = " ".join(text[:1000].split())
        return line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1] + "…"

    def tree(self) -> Tree:
        return Tree(dict(self.turns.order_by("pk").values_list("pk", "parent_id")))
