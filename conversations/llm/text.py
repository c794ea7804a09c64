"""Makes outside text safe to store and to send."""

import math
from typing import Any

REDACTED = "[redacted]"
# Shorter keys are placeholders for local servers, such as "test", and ordinary words too.
MIN_SECRET_LENGTH = 8
# Streamed text is held back while it could be the start of the key. This many characters, such as "sk-",
# are let through, or every word that ends in "s" would wait.
HARMLESS = 3


def clean(text: str, secret: str = "") -> str:
    """Rejoin split surrogate pairs, and replace lone ones, NULs and the secret."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = text.replace("\0", "\ufffd")
    return text.replace(secret, secret[:HARMLESS] + REDACTED) if len(secret) >= MIN_SECRET_LENGTH else text


def clean_json(value: Any, secret: str = "") -> Any:
    match value:
        case str():
            return clean(value, secret)
        case float() if not math.isfinite(value):
            return None
        case dict():
            return {clean(str(key), secret): clean_json(item, secret) for key, item in value.items()}
        case list() | tuple():
            return [clean_json(item, secret) for item in value]
    return value


class StreamedText:
    """Text that arrives in pieces. What `read` returns is clean and only ever grows."""

    def __init__(self, secret: str = "") -> None:
        self._secret = secret if len(secret) >= MIN_SECRET_LENGTH else ""
        self._text = self._held = ""
        self._pieces: list[str] = []
        self.add = self._pieces.append

    def read(self, final: bool = False) -> str:
        if self._pieces or (final and self._held):
            shown = self._text[-HARMLESS:]
            text = shown + self._held + "".join(self._pieces)
            self._pieces.clear()
            if self._secret:
                text = text.replace(self._secret, self._secret[:HARMLESS] + REDACTED)
            cut = len(text) if final else max(len(shown), self._safe_length(text))
            self._text = self._text + clean(text[len(shown) : cut])
            self._held = text[cut:]
        return self._text

    def _safe_length(self, text: str) -> int:
        """The next piece may complete a surrogate pair or the secret, so their starts wait."""
        if "\ud800" <= text[-1:] <= "\udbff":
            return len(text) - 1
        at = max(0, len(text) - len(self._secret))
        while self._secret and (at := text.find(self._secret[:HARMLESS], at)) >= 0:
            if self._secret.startswith(text[at:]):
                return at + HARMLESS
            at += 1
        return len(text)
