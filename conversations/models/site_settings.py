from contextlib import suppress

from django.core.validators import RegexValidator
from django.db import DatabaseError, models
from django.templatetags.static import static
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _


class SiteSettings(models.Model):
    """The one row of switches that admins set in the browser."""

    name = models.CharField(_("name"), max_length=40, default="Tracechat")
    logo = models.BinaryField(default=b"")
    logo_type = models.CharField(max_length=20, blank=True, editable=False)
    # In the logo's address, so that browsers may keep it.
    logo_digest = models.CharField(max_length=16, blank=True, editable=False)
    built_in_tools = models.BooleanField(
        _("offer the built-in tools"),
        default=True,
        help_text=_(
            "Weather, time, calculator and notes. When off, only assistants that tick them have them."
        ),
    )
    currency = models.CharField(
        _("currency"),
        max_length=3,
        default="USD",
        blank=True,
        validators=[RegexValidator(r"\A[A-Z]{3}\Z", _("Give a code of three capitals, such as USD or CNY."))],
    )
    # What an admin last read the site in. Commands have no browser to ask.
    admin_language = models.CharField(max_length=10, default="en", editable=False)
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
        return cls.objects.defer("logo").get_or_create(pk=1)[0]

    @classmethod
    def note_admins_language(cls, language: str) -> None:
        with suppress(DatabaseError):  # a page must open on a full disk too
            if cls.load().admin_language != language:
                cls.objects.update(admin_language=language)

    @property
    def logo_url(self) -> str:
        return f"/logo/{self.logo_digest}/" if self.logo_digest else static("icon.svg")
