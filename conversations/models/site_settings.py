from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _


class SiteSettings(models.Model):
    """The one row of switches that admins set in the browser."""

    sharing = models.BooleanField(
        _("allow share links"), default=True, help_text=_("When off, no link opens and none can be made.")
    )
    # What the current setup link is derived from. It is emptied when an admin appears.
    setup_nonce = models.CharField(max_length=32, blank=True, editable=False)

    class Meta:
        verbose_name = verbose_name_plural = _("site settings")

    def __str__(self) -> str:
        return gettext("site settings")

    @classmethod
    def load(cls) -> "SiteSettings":
        return cls.objects.get_or_create(pk=1)[0]
