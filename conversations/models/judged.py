from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from conversations.models.fields import CleanText


class Judged(models.Model):
    """What a reviewer says of a call, or of a turn's answer."""

    class Verdict(models.TextChoices):
        GOOD = "good", _("Good")
        BAD = "bad", _("Bad")

    verdict = models.CharField(_("verdict"), max_length=4, choices=Verdict, blank=True)
    verdict_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    verdict_note = CleanText(blank=True)

    class Meta:
        abstract = True
