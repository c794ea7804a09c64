"""Saves a reviewer's changes to a call or an answer, and only those: another may have it open too."""

from typing import TypeVar

from django import forms
from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from conversations.llm.request import Json
from conversations.models import ToolCall, Turn
from conversations.models.transactions import writing
from conversations.web.forms import ActionForm

Row = TypeVar("Row", ToolCall, Turn)
FIELDS = ("verdict", "verdict_note", "verdict_by")
# The page takes 5,000 characters, but notes that were joined may be longer.
MAX_NOTE_CHARS = 50_000


class VerdictForm(ActionForm):
    verdict = forms.ChoiceField(choices=ToolCall.Verdict, required=False)
    note = forms.CharField(max_length=MAX_NOTE_CHARS, required=False)
    # What the page showed when it was drawn.
    seen_verdict = forms.CharField(required=False)
    seen_note = forms.CharField(required=False)

    def clean(self) -> None:
        for name in ("verdict", "note"):
            if name not in self.data:
                self.cleaned_data[name] = self.cleaned_data.get(f"seen_{name}")


def save(model: type[Row], pk: int, reviewer: User, data: Json) -> tuple[Row, str]:
    """Returns the row, and what to tell the reviewer if someone else got there first."""
    clashes = []
    with writing():
        row = get_object_or_404(model.objects.select_for_update().only(*FIELDS), pk=pk)
        if data["verdict"] not in (data["seen_verdict"], row.verdict):
            if row.verdict == data["seen_verdict"]:
                row.verdict = data["verdict"]
                row.verdict_by = reviewer
            else:
                clashes.append(_("Someone else judged this meanwhile. Press again to change their verdict."))
        if data["note"] != data["seen_note"]:
            if row.verdict_note == data["seen_note"] or row.verdict_note in data["note"]:
                row.verdict_note = data["note"]
            else:
                row.verdict_note = " | ".join(filter(None, [row.verdict_note, data["note"]]))
                clashes.append(
                    _("Someone else wrote a note meanwhile. Theirs was kept, with yours after it.")
                )
            if not row.verdict:
                row.verdict_by = reviewer
        row.save(update_fields=FIELDS)
    return row, " ".join(clashes)
