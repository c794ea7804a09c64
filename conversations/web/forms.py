from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from conversations.actions import Refused
from conversations.models import Assistant


class ActionForm(forms.Form):
    """Filled in by the page's own controls, so a fault is one message and not a form to correct."""

    def checked(self) -> dict[str, Any]:
        if not self.is_valid():
            raise Refused(" ".join(str(message) for messages in self.errors.values() for message in messages))
        return self.cleaned_data


class BranchForm(ActionForm):
    text = forms.CharField(required=False, strip=False)
    assistant = forms.IntegerField(required=False)
    key = forms.CharField(max_length=64)

    def clean_text(self) -> str:
        return str(self.cleaned_data["text"]).replace("\r\n", "\n").strip("\n")

    def clean_assistant(self) -> Assistant | None:
        pk = self.cleaned_data["assistant"]
        return None if pk is None else available_assistant(pk)


class MessageForm(BranchForm):
    assistant = forms.IntegerField()
    tool_choice = forms.CharField(required=False, max_length=64)


class DecisionForm(ActionForm):
    decision = forms.ChoiceField(choices=[("approve", "approve"), ("deny", "deny")])
    reason = forms.CharField(required=False, max_length=2000)


class RatingForm(ActionForm):
    rating = forms.IntegerField(min_value=-1, max_value=1)


class TitleForm(ActionForm):
    title = forms.CharField(error_messages={"required": _("The title cannot be empty.")})


def available_assistant(pk: int) -> Assistant:
    for assistant in Assistant.available():
        if assistant.pk == pk:
            return assistant
    raise Refused(_("That assistant is no longer available. Choose another."))
