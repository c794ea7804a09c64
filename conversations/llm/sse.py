"""Server-sent events, a network read at a time.

The SDK's reader hides [DONE], drops `error:` lines, fails on keep-alives and ignores a reply
that is not a stream; providers send all four.
"""

import codecs
import json
import re

from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError, is_error
from conversations.llm.request import Json

DONE: Json = {}
# An event may hold an image.
MAX_EVENT_BYTES = 20_000_000
# An event's lines are tried as JSON as each comes. After this many, only the blank line ends it.
MAX_TRIES = 50
WRONG_ADDRESS = re.compile(
    r"(unexpected|unknown|invalid) (endpoint|url|path|route)|\Anot found", re.IGNORECASE
)


class EventReader:
    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._name = ""
        self._line_pieces: list[str] = []
        self._data_lines: list[str] = []
        self._unfinished_bytes = 0
        self._other_lines: list[str] = []
        self._is_stream = False

    def feed(self, chunk: bytes) -> list[Json]:
        self._unfinished_bytes += len(chunk)
        if self._unfinished_bytes > MAX_EVENT_BYTES:
            raise ProviderError(Cause.BROKEN, f"One event is larger than {MAX_EVENT_BYTES:,} bytes.")
        self._line_pieces.append(self._decode(chunk))
        if "\n" not in self._line_pieces[-1]:
            return []
        *lines, rest = "".join(self._line_pieces).split("\n")
        self._line_pieces = [rest]
        events: list[Json] = []
        for line in lines:
            if line.startswith("data:"):
                self._add_data(line[5:].strip(), events)
            elif not line.strip():
                if self._data_lines and not self._parse(events):
                    events += self._unparsed()
                self._name = ""
            elif line.startswith("event:"):
                self._name = line[6:].strip()
            elif line.startswith("error:"):
                self._name = "error"
                self._add_data(line[6:].strip(), events)
            elif not self._is_stream and not line.startswith((":", "id:", "retry:")):
                self._other_lines.append(line)
        if events:
            self._unfinished_bytes = len(rest)
        return events

    def close(self) -> list[Json]:
        events = self.feed(b"\n")
        if self._is_stream:
            return events
        text = "\n".join(self._other_lines)
        try:
            whole = json.loads(text)
        except (ValueError, RecursionError):
            whole = text[:200] or "an empty body"
        if isinstance(whole, dict) and (whole.get("choices") or whole.get("output")):
            return [whole, DONE]
        error = ProviderError.from_body(whole)
        if is_error(whole) and not WRONG_ADDRESS.search(error.message):
            raise ProviderError(Cause.REFUSED, error.message) if error.cause is Cause.BROKEN else error
        raise ProviderError(
            Cause.NOT_FOUND, f"The reply is not a stream; the base URL may lack /v1. ({error.message})"
        )

    def _add_data(self, data: str, events: list[Json]) -> None:
        self._is_stream = True
        if data == "[DONE]":
            events.append(DONE)
            return
        if data:
            self._data_lines.append(data)
            if len(self._data_lines) <= MAX_TRIES:
                self._parse(events)

    def _parse(self, events: list[Json]) -> bool:
        try:
            event = json.loads("".join(self._data_lines))
        except (ValueError, RecursionError):
            return False  # the rest may be on the next line
        self._data_lines = []
        if self._name == "error" or isinstance(event, list):
            if event:
                events.append({"type": "error", "error": event})
        elif isinstance(event, dict) and event:
            events.append(event)
        return True

    def _unparsed(self) -> list[Json]:
        """For data that is not JSON. Plain text is a keep-alive; broken JSON means that a piece was lost."""
        data = "".join(self._data_lines)
        self._data_lines = []
        if self._name == "error":
            return [{"type": "error", "error": data}]
        return [{"type": "error", "error": f"Malformed event: {data[:200]}"}] if data.startswith("{") else []
