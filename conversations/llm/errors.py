import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Self

from conversations.llm.causes import Cause, cause_of
from conversations.llm.text import clean

MAX_MESSAGE_CHARS = 10_000
MESSAGE_KEYS = ("error", "message", "detail", "msg", "base_resp", "status_msg")
WAIT_IN_BODY = re.compile(
    r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )(?:(\d+)h)?(?:(\d+)m(?!s))?(\d+(?:\.\d+)?) ?(ms|s)"
)


class ProviderError(Exception):
    def __init__(self, cause: Cause, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.cause = cause
        self.message = message
        self.retry_after = retry_after
        self.came_after_output = False

    def without(self, secrets: list[str]) -> "ProviderError":
        """Providers echo keys, and send whole pages as errors."""
        message = clean(self.message)
        for secret in secrets:
            message = clean(message, secret)
        return ProviderError(self.cause, message[:2000], self.retry_after)

    @classmethod
    def from_body(
        cls, body: object, status: int | None = None, headers: Mapping[str, str] | None = None, host: str = ""
    ) -> Self:
        """From an error response, or from an error event, which may carry a status of its own."""
        message = _message(body)[:MAX_MESSAGE_CHARS]
        codes = list(_codes(body))
        own_status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), None)
        cause = cause_of(status or own_status, " ".join([*codes, *message.split(), host]))
        waits = [*_waits_in_headers(headers or {}), *_waits_in_text(str(body)[:MAX_MESSAGE_CHARS])]
        return cls(cause, f"HTTP {status}: {message}" if status else message, next(iter(waits), None))


def is_error(body: object) -> bool:
    """Whether JSON that came with the status 200 reports a failure."""
    if isinstance(body, list):
        return any(map(is_error, body[:1]))
    return isinstance(body, dict) and any(body.get(key) for key in MESSAGE_KEYS)


def _message(body: object) -> str:
    """Providers nest the text in lists and objects, under a few names."""
    if isinstance(body, list):
        return "; ".join(map(_message, body))
    if isinstance(body, dict):
        inner = next((body[key] for key in MESSAGE_KEYS if body.get(key)), None)
        text = _message(inner) if inner else json.dumps(body, ensure_ascii=False)
        metadata = body.get("metadata")
        extras = (body.get("param"), body.get("loc"), isinstance(metadata, dict) and metadata.get("raw"))
        return text + "".join(f" ({extra})" for extra in extras if extra and str(extra) not in text)
    text = str(body or "no reason given")[: MAX_MESSAGE_CHARS * 10]
    return " ".join(re.sub(r"<[^<>]*>", " ", text).split()) if text.lstrip().startswith("<") else text


def _codes(body: object) -> Iterator[str]:
    if isinstance(body, list) and body:
        yield from _codes(body[0])
    elif isinstance(body, dict):
        yield from (str(body[key])[:100] for key in ("code", "type", "status") if body.get(key))
        yield from _codes(body.get("error"))


def _waits_in_headers(headers: Mapping[str, str]) -> Iterator[float]:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get(name, "")):
            yield float(headers[name]) * unit
    with suppress(ValueError, TypeError):  # the provider's own clock, where it gives it
        now = parsedate_to_datetime(headers["date"]) if "date" in headers else datetime.now(UTC)
        yield max(0, (parsedate_to_datetime(headers.get("retry-after", "")) - now).total_seconds())


def _waits_in_text(text: str) -> Iterator[float]:
    for hours, minutes, amount, unit in WAIT_IN_BODY.findall(text):
        yield (
            float(hours or 0) * 3600
            + float(minutes or 0) * 60
            + float(amount) / (1000 if unit == "ms" else 1)
        )
