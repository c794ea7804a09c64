import hashlib
import re
from typing import TYPE_CHECKING, Any

from django import forms
from django.utils.translation import gettext_lazy as _

from conversations.llm.text import clean
from conversations.models import Price, SiteSettings

if TYPE_CHECKING:
    SiteModelForm = forms.ModelForm[SiteSettings]
else:
    SiteModelForm = forms.ModelForm

MAX_LOGO_BYTES = 100_000
# How each kind of file begins.
LOGO_TYPES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/webp": rb"RIFF....WEBP",
    "image/svg+xml": rb".{0,1000}?<svg[\s>]",
}


class SiteForm(SiteModelForm):
    new_logo = forms.FileField(
        label=_("Logo"),
        required=False,
        widget=forms.FileInput({"accept": ", ".join(LOGO_TYPES)}),
        help_text=_("PNG, JPEG, WebP or SVG, of up to 100 KB. It is shown 26 px high."),
    )
    remove_logo = forms.BooleanField(label=_("Remove the logo"), required=False)
    field_order = ["name", "new_logo", "remove_logo"]

    class Meta:
        model = SiteSettings
        fields = ["name", "built_in_tools", "sharing"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.logo_digest:
            del self.fields["remove_logo"]

    def clean_new_logo(self) -> dict[str, Any]:
        """As the row's fields."""
        if not (file := self.cleaned_data["new_logo"]):
            return {}
        if file.size > MAX_LOGO_BYTES:
            raise forms.ValidationError(_("The logo is larger than 100 KB."))
        data = file.read()
        kind = next((kind for kind, start in LOGO_TYPES.items() if re.match(start, data, re.DOTALL)), None)
        if kind is None:
            raise forms.ValidationError(_("This is not a PNG, JPEG, WebP or SVG image."))
        return {"logo": data, "logo_type": kind, "logo_digest": hashlib.sha256(data).hexdigest()[:16]}

    def changes(self) -> dict[str, Any]:
        changes = {name: self.cleaned_data[name] for name in self.Meta.fields}
        if self.cleaned_data.get("remove_logo"):
            changes.update(logo=b"", logo_type="", logo_digest="")
        changes.update(self.cleaned_data["new_logo"])
        return changes


class CurrencyForm(SiteModelForm):
    class Meta:
        model = SiteSettings
        fields = ["currency"]
        widgets = {"currency": forms.TextInput({"size": 5})}


def _price_field(label: Any) -> forms.DecimalField:
    return forms.DecimalField(
        min_value=0,
        max_digits=12,
        decimal_places=4,
        required=False,
        show_hidden_initial=True,
        widget=forms.NumberInput({"aria-label": label}),
    )


class PriceForm(forms.Form):
    """A model with both prices empty has none."""

    model = forms.CharField(
        max_length=200,
        required=False,
        show_hidden_initial=True,
        widget=forms.TextInput({"aria-label": _("Model")}),
    )
    input = _price_field(_("Input"))
    output = _price_field(_("Output"))

    def clean(self) -> None:
        given = [self.cleaned_data.get(name) not in (None, "") for name in ("model", "input", "output")]
        if any(given[1:]) and not all(given) and not self.errors:
            raise forms.ValidationError(_("Give the model and both prices, or leave both prices empty."))

    def save(self) -> None:
        """A row that was left alone is not written, since someone else may have changed it meanwhile."""
        if not self.has_changed():
            return
        data = self.cleaned_data
        name_before = self.data.get(self["model"].html_initial_name, "")
        Price.objects.filter(model=clean(name_before)).delete()
        if data.get("input") is not None:
            Price.objects.update_or_create(model=data["model"], defaults=data)


PriceFormSet = forms.formset_factory(PriceForm, extra=1)
