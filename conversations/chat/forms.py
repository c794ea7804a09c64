from django import forms
from django.utils.translation import gettext_lazy as _

from conversations.actions import Switches
from conversations.web.forms import ActionForm


class ComposerForm(ActionForm):
    """The composer's assistant and switches, which go with Send, Edit, Regenerate and Retry."""

    assistant = forms.IntegerField(required=False)
    # The names of the tools that the page knows about, of which those in `tools` are on.
    tools_listed = forms.CharField(required=False, max_length=100_000)
    tools = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    tool_choice = forms.CharField(required=False, max_length=64)

    def clean(self) -> None:
        data = self.cleaned_data
        off = set(data.get("tools_listed", "").split()) - set(data.get("tools") or [])
        data["switches"] = Switches(frozenset(off), data.get("tool_choice", ""))


class MessageForm(ComposerForm):
    text = forms.CharField(required=False, strip=False)
    key = forms.CharField(max_length=64)

    def clean_text(self) -> str:
        return str(self.cleaned_data["text"]).replace("\r\n", "\n").strip("\n")


class DecisionForm(ActionForm):
    decision = forms.ChoiceField(choices=[("approve", "approve"), ("deny", "deny")])
    reason = forms.CharField(required=False, max_length=2000)


class RatingForm(ActionForm):
    rating = forms.IntegerField(min_value=-1, max_value=1)
    comment = forms.CharField(required=False, max_length=2000)


class TitleForm(ActionForm):
    title = forms.CharField(error_messages={"required": _("The title cannot be empty.")})
