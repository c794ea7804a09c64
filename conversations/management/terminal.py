"""Prints a turn as it runs."""

import os
import re
from typing import TextIO

from conversations.engine.events import Event
from conversations.models import ToolCall, Trace

MARKS = {"succeeded": "✓", "failed": "✕"}


def printable(text: str) -> str:
    """Escape sequences from a model or a tool must not drive the terminal."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text.replace("\r\n", "\n")
    )


class Printer:
    def __init__(self, out: TextIO) -> None:
        self.out = out
        self.printed: dict[int, int] = {}
        self.reported: set[object] = set()
        self.mid_line = False

    def __call__(self, event: Event, trace: Trace) -> None:
        try:
            self._print(event, trace)
        except BrokenPipeError:  # `ask … | head` has read enough, which is no reason to fail the turn
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.out.fileno())

    def _print(self, event: Event, trace: Trace) -> None:
        for round_ in trace.rounds:
            text = trace.said(round_).text
            if len(text) > self.printed.get(round_.pk, 0):
                self.out.write(printable(text[self.printed.get(round_.pk, 0) :]))
                self.printed[round_.pk] = len(text)
                self.mid_line = True
            if round_.cause and round_ is not trace.rounds[-1]:
                self._once(round_, f"↻ {round_.error or round_.cause}")
            for call in trace.calls_of(round_):
                if not call.is_open:
                    self._once(call, _describe(call))
        if event is Event.RELEASED:
            self._end_line()
        self.out.flush()

    def _once(self, row: object, line: str) -> None:
        if row not in self.reported:
            self.reported.add(row)
            self._end_line()
            self.out.write(printable(line) + "\n")

    def _end_line(self) -> None:
        if self.mid_line:
            self.out.write("\n")
        self.mid_line = False


def _describe(call: ToolCall) -> str:
    took = "" if call.duration_ms is None else f" ({call.duration_ms:.0f} ms)"
    return f"{MARKS.get(call.status, call.status)} {call.name} {call.arguments[:200]} → {call.summary}{took}"
