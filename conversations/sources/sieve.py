"""Reads the start of a very long source closely, and of the rest only what may matter.

The model saw only the start. Past it, a record or a line is read if it has a wanted id's or number's digits.
"""

import re
from collections.abc import Iterable

from pydantic_core import to_json

# Digits that have been met this often no longer make a record worth reading.
MAX_MEETINGS = 500
DIGITS = re.compile(rb"[0-9]+")
ONLY_DIGITS = bytes(byte if chr(byte) in "0123456789" else ord(" ") for byte in range(256))


class Sieve:
    def __init__(self, spellings: Iterable[str], close_chars: int) -> None:
        self.spellings = spellings
        self.close_chars = close_chars
        self.meetings_left: dict[bytes, int] | None = None

    def has_read(self, content: object) -> None:
        self.close_chars -= len(content) if isinstance(content, str) else 2

    def passes(self, part: object) -> bool:
        if self.close_chars > 0:
            return True
        if self.meetings_left is None:
            runs = (run for spelling in self.spellings for run in _telling_digits(spelling))
            self.meetings_left = dict.fromkeys(runs, MAX_MEETINGS)
        met = self.meetings_left.keys() & to_json(part).translate(ONLY_DIGITS).split()
        for run in met:
            self.meetings_left[run] -= 1
            if not self.meetings_left[run]:
                del self.meetings_left[run]
        return bool(met)


def _telling_digits(spelling: str) -> set[bytes]:
    """Its longest run of digits, and the last of that run's groups of three."""
    longest = max(DIGITS.findall(spelling.encode()), key=len, default=b"")
    return {longest, longest[-3:]}
