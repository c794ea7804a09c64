from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _


class Price(models.Model):
    model = models.CharField(_("model"), max_length=200, unique=True)
    input = models.DecimalField(
        _("per million input tokens"), max_digits=12, decimal_places=4, validators=[MinValueValidator(0)]
    )
    output = models.DecimalField(
        _("per million output tokens"), max_digits=12, decimal_places=4, validators=[MinValueValidator(0)]
    )

    class Meta:
        verbose_name = _("price")
        verbose_name_plural = _("prices")

    def __str__(self) -> str:
        return self.model
