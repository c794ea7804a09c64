from enum import IntFlag

from django.utils.translation import gettext_lazy as _


class Flag(IntFlag):
    """An automatic reason to look at a call. The numbers are stored."""

    UNSOURCED = 1
    REPEATED = 2
    INVALID = 4

    @property
    def names(self) -> list[str]:
        return [str(flag.name).lower() for flag in self]


LABELS = {"unsourced": _("No source"), "repeated": _("Repeated"), "invalid": _("Invalid")}
REASONS = {
    "unsourced": _("An id or a figure is in no message, file or earlier result."),
    "repeated": _("The same tool was called with the same arguments earlier."),
    "invalid": _("The tool is unknown, or the arguments do not fit it."),
}


def stored_values_with(name: str) -> list[int]:
    return [value for value in range(1, 2 ** len(Flag)) if name in Flag(value).names]
