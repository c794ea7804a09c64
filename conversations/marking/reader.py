"""A turn's rows as sources, whose texts are fetched only if they are needed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from conversations.models import Attachment, Round, ToolCall, Trace
from conversations.sources.source import Source

TEXT_TYPES = ("text/", "application/json", "application/xml")
# Runs a function that reads the database.
Fetch = Callable[[Callable[[], Any]], Any]


class Reader:
    def __init__(self, fetch: Fetch) -> None:
        self.fetch = fetch

    def snapshot(self, name: str, round_: Round) -> Any:
        if getattr(Round, name).is_cached(round_):
            return getattr(round_, name).value
        return self.fetch(lambda: getattr(round_, name).value)

    def prompt(self, trace: Trace, number: int) -> Source:
        round_ = trace.rounds[number]
        return Source(
            "prompt",
            partial(self.snapshot, "prompt", round_),
            trace.turn.depth,
            number,
            ask_if_private=lambda: bool(self.snapshot("options", round_)["private_prompt"]),
        )

    def question(self, trace: Trace) -> Source:
        return Source("message", lambda: trace.question, trace.turn.depth)

    def results(self, trace: Trace, number: int) -> Iterator[Source]:
        """The output comes last, which makes it the nearest."""
        call = trace.calls[number]
        result = partial(
            Source, depth=trace.turn.depth, number=number, tool=call.name, arguments=call.arguments
        )
        for file in (call.extras or {}).get("files", []):
            if file["type"].startswith(TEXT_TYPES):
                yield result("file", partial(self._file, file["id"]), file_name=file["name"])
        yield result("call", partial(self._output, call), size=call.output_chars)

    def _output(self, call: ToolCall) -> str:
        if call.output_chars <= len(call.preview):
            return call.preview
        stored = ToolCall.objects.filter(pk=call.pk).values_list("output", flat=True)
        return self.fetch(stored.first) or ""

    def _file(self, pk: str) -> str:
        stored = Attachment.objects.filter(pk=pk).values_list("data", flat=True)
        return bytes(self.fetch(stored.first) or b"").decode("utf-8-sig", errors="replace")
