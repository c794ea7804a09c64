import json
import re
from enum import StrEnum
from typing import Self

from conversations.llm.text import clean

OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input|message|request)s? (is )?too (long|large)"
    r"|too many (input )?tokens|input (token count|length)|exceed\w* .{0,40}(token limit|tokens)"
    r"|maximum prompt length|reduce the length|超过?.{0,8}(长度|上下文)",
    re.IGNORECASE,
)
MAX_MESSAGE_CHARS = 10_000
OUT_OF_CREDIT = re.compile(r"insufficient[_ ](quota|balance|credits)", re.IGNORECASE)


class Cause(StrEnum):
    KEY = "key"
    CREDIT = "credit"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    OVERFLOW = "overflow"
    BUSY = "busy"
    UNREACHABLE = "unreachable"
    CUT = "cut"
    SILENT = "silent"
    BROKEN = "broken"
    TOO_LONG = "too_long"
    SCHEMA = "schema"


class ProviderError(Exception):
    def __init__(self, cause: Cause, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.cause = cause
        self.message = message
        self.retry_after = retry_after
        self.came_after_output = False

    def without(self, secret: str) -> "ProviderError":
        """Providers echo keys, and send whole pages as errors."""
        return ProviderError(self.cause, clean(self.message, secret)[:2000], self.retry_after)

    @classmethod
    def from_body(cls, body: object, status: int | None = None, retry_after: float | None = None) -> Self:
        """From an error response, or from an error event, which may carry a status of its own."""
        message = _message(body)[:MAX_MESSAGE_CHARS]
        prefix = f"HTTP {status}: " if status else ""
        return cls(_cause(status or _status(body), f"{message} {_code(body)}"), prefix + message, retry_after)


def _cause(status: int | None, text: str) -> Cause:
    if status in (401, 403):
        return Cause.KEY
    if status == 402 or OUT_OF_CREDIT.search(text):
        return Cause.CREDIT
    if status == 413 or (status != 429 and OVERFLOW.search(text)):
        return Cause.OVERFLOW
    if status is None:
        return Cause.BROKEN
    if status in (408, 409, 429) or status >= 500:
        return Cause.BUSY
    return Cause.NOT_FOUND if status == 404 else Cause.REFUSED


def _message(body: object) -> str:
    """Providers nest the text in lists and objects, under a few names."""
    if isinstance(body, list):
        return "; ".join(map(_message, body))
    if isinstance(body, dict):
        inner = next((body[key] for key in ("error", "message", "detail", "msg") if body.get(key)), None)
        text = _message(inner) if inner else json.dumps(body, ensure_ascii=False)
        metadata = body.get("metadata")
        extras = (body.get("param"), body.get("loc"), isinstance(metadata, dict) and metadata.get("raw"))
        return text + "".join(f" ({extra})" for extra in extras if extra and str(extra) not in text)
    text = str(body or "no reason given")[: MAX_MESSAGE_CHARS * 10]
    return " ".join(re.sub(r"<[^<>]*>", " ", text).split()) if text.lstrip().startswith("<") else text


def _code(body: object) -> object:
    return body.get("code") or _code(body.get("error")) if isinstance(body, dict) else ""


def _status(body: object) -> int | None:
    code = str(_code(body))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else None
