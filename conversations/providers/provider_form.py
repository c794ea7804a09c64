import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django import forms
from django.utils.translation import gettext_lazy as _

from conversations.llm.errors import ProviderError
from conversations.models import Provider
from conversations.models.provider import base_of

if TYPE_CHECKING:
    ProviderModelForm = forms.ModelForm[Provider]
else:
    ProviderModelForm = forms.ModelForm

MODEL_INPUT = forms.TextInput({"list": "model-list", "autocomplete": "off"})
HEADER = re.compile(r"([A-Za-z0-9_-]+) *: *([ -~]+|•+)")
RESERVED_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "connection")
# In the form, this stands for a stored value.
KEPT = "••••••••"


class ProviderForm(ProviderModelForm):
    key = forms.CharField(
        label=_("API key"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("Stored encrypted, and never shown again. Local servers need none."),
    )
    remove_key = forms.BooleanField(label=_("Remove the stored key"), required=False)
    model = forms.CharField(label=_("Model"), required=False, max_length=200, widget=MODEL_INPUT)
    headers = forms.CharField(
        label=_("Extra headers"),
        required=False,
        max_length=8000,
        widget=forms.Textarea({"rows": 2, "autocomplete": "off", "spellcheck": "false"}),
        help_text=_("For a gateway: one “Name: value” a line. Values are stored as the key is."),
    )
    field_order = ["name", "base_url", "key", "remove_key", "api", "model", "headers"]

    class Meta:
        model = Provider
        fields = ["name", "base_url", "api"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._stored_headers: dict[str, str] = {}
        with suppress(ProviderError):  # the site's secret key has changed
            self._stored_headers = self.instance.headers()
        self.initial["headers"] = "\n".join(f"{name}: {KEPT}" for name in self._stored_headers)
        if self.instance.encrypted_key:
            self.fields["key"].help_text = _("Leave this empty to keep the stored key.")
        else:
            del self.fields["remove_key"]
        if self.instance.pk:
            first = self.instance.assistants.filter(archived_at=None).order_by("pk").first()
            self.initial["model"] = first.model if first else ""
            self.fields["model"].label = _("Model to test")
            self.fields["model"].help_text = _("Saving changes no assistant. Each has its own model.")

    @property
    def _has_moved(self) -> bool:
        """Stored secrets go to no address but the one that they were entered for."""
        return self.cleaned_data.get("base_url") not in (None, self.instance.base_url)

    def clean_base_url(self) -> str:
        url = base_of(self.cleaned_data["base_url"])
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if "/openai/deployments/" in url or "api-version=" in url:
            raise forms.ValidationError(_("For Azure, give the address that ends in /openai/v1."))
        if not valid or parts.username or parts.query or parts.fragment or " " in url:
            raise forms.ValidationError(
                _("Give an http:// or https:// address, without a password or a query.")
            )
        if "YOUR-RESOURCE" in url:
            raise forms.ValidationError(_("Put your resource's name in place of YOUR-RESOURCE."))
        return url

    def clean_key(self) -> str:
        key: str = self.cleaned_data["key"].removeprefix("Bearer ")
        if not (key.isascii() and key.isprintable()):
            raise forms.ValidationError(_("The API key contains an invalid character. Copy it again."))
        return key

    def clean_headers(self) -> dict[str, str]:
        headers = {}
        for number, line in enumerate(self.cleaned_data["headers"].splitlines(), 1):
            if not line.strip():
                continue
            header = HEADER.fullmatch(line.strip())
            if header is None:
                raise forms.ValidationError(_("Line %d is not “Name: value” in ASCII.") % number)
            name, value = header.groups()
            if name.lower() in RESERVED_HEADERS:
                raise forms.ValidationError(_("Tracechat sets these itself: %s") % name)
            if "•" in value and (self._has_moved or name not in self._stored_headers):
                raise forms.ValidationError(_("Enter the value of %s again, or remove its line.") % name)
            headers[name] = self._stored_headers[name] if "•" in value else value
        return headers

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if data.get("key") or data.get("remove_key"):
            self.instance.set_key(data.get("key", ""))
        elif self._has_moved and self.instance.encrypted_key and "key" in data:
            message = _("The stored key is not sent to a new address. Enter it again, or tick to remove it.")
            self.add_error("key", message)
        self.instance.set_headers(data.get("headers", {}))
        if self._has_moved:
            self.instance.shutdown_dates = {}
            self.instance.catalogue_read_at = None
