from typing import Any

from django import forms

from conversations.refusals import Refused


class ActionForm(forms.Form):
    """Filled in by the page's own controls, so a fault is one message and not a form to correct."""

    def checked(self) -> dict[str, Any]:
        if not self.is_valid():
            raise Refused(" ".join(str(message) for messages in self.errors.values() for message in messages))
        return self.cleaned_data
