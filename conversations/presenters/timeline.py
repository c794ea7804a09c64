from bisect import bisect_right
from datetime import datetime

from django.utils import timezone

from conversations.models import Round, ToolCall, Trace

LONGEST_GAP_MS = 300


class Timeline:
    """A turn's moments as milliseconds. Idle stretches, such as a wait for approval, are shortened."""

    def __init__(self, trace: Trace) -> None:
        now = timezone.now().timestamp() * 1000
        spans = sorted(span for row in trace.rounds + trace.calls if (span := _span(row, now)))
        self._starts: list[float] = []
        self._shifts: list[float] = []
        end = shift = spans[0][0] if spans else 0.0
        for start, stop in spans:
            shift += max(0, start - end - LONGEST_GAP_MS)
            end = max(end, stop)
            self._starts.append(start)
            self._shifts.append(shift)
        self.total = end - shift if spans else None

    def at(self, moment: datetime | None) -> int | None:
        if moment is None or not self._starts:
            return None
        ms = moment.timestamp() * 1000
        following = bisect_right(self._starts, ms)
        shown = ms - self._shifts[max(0, following - 1)]
        if following < len(self._starts):  # a moment in a shortened wait must not pass what came after it
            shown = min(shown, self._starts[following] - self._shifts[following])
        return max(0, round(shown))


def duration_of(round_: Round) -> float | None:
    if round_.started_at and round_.finished_at and round_.cause != "restart":
        return (round_.finished_at - round_.started_at).total_seconds() * 1000
    return None


def _span(row: Round | ToolCall, now: float) -> tuple[float, float] | None:
    if row.started_at is None:
        return None
    start = row.started_at.timestamp() * 1000
    duration = duration_of(row) if isinstance(row, Round) else row.duration_ms
    return start, now if row.is_open else start + (duration or 0)
