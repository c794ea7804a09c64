"""Decides when the engine's events are drawn, once for all the pages that show the conversation."""

import asyncio
import copy
import logging
from concurrent.futures import ThreadPoolExecutor

from django.utils import translation

from conversations.engine.events import Event
from conversations.live.frames import Extent, Frames
from conversations.live.outbox import Outbox, conversation_group
from conversations.llm import pacing
from conversations.llm.request import Json
from conversations.models import Trace

logger = logging.getLogger(__name__)
_threads = ThreadPoolExecutor(16, thread_name_prefix="drawing")


def _redraw_seconds() -> float:
    """Changes that land close together, such as four quick tools, are drawn together; more so under load."""
    return 0.08 + min(0.9, 0.006 * pacing.stream_count())


class Broadcaster:
    def __init__(self, outbox: Outbox) -> None:
        self.outbox = outbox
        self.turns: dict[int, LiveTurn] = {}

    def __call__(self, event: Event, trace: Trace) -> None:
        if event is Event.CLAIMED:
            self.turns[trace.turn.pk] = LiveTurn(trace, self.outbox)
        live = (self.turns.pop if event is Event.RELEASED else self.turns.get)(trace.turn.pk, None)
        try:
            if live:
                live.handle(event, trace)
        except Exception:  # the turn itself must go on
            logger.exception("Turn %s could not be drawn", trace.turn.pk)


class LiveTurn:
    """Small frames are drawn at once. Others are drawn on a thread, one at a time, while changes gather."""

    def __init__(self, trace: Trace, outbox: Outbox) -> None:
        self.trace = trace
        self.outbox = outbox
        self.loop = asyncio.get_running_loop()
        self.group = conversation_group(trace.turn.conversation.owner_id, trace.turn.conversation_id)
        self.frames = Frames()
        self.drafted_calls: list[Json] = []
        self.text_sent_at = 0.0
        self.timers: dict[Extent, asyncio.TimerHandle] = {}
        self.is_drawing = False
        self.wanted_next: Extent | None = None

    def handle(self, event: Event, trace: Trace) -> None:
        self.trace = trace
        if event is Event.STREAMED:
            self._streamed(trace.rounds[-1].draft)
        elif event is Event.CHANGED:
            self._later(Extent.CHANGES, _redraw_seconds())
        elif event is not Event.RELEASED:
            # The turn's own task, and the timers that it sets, keep this from the first frame on.
            translation.activate(trace.turn.language)
            self._send(Extent.WHOLE)
        elif trace.turn.status == "running":  # another process has it now
            self._cancel_timers(Extent.WHOLE)
            self.wanted_next = None
            self.outbox.refresh_pages(trace.turn.conversation.owner_id, trace.turn.conversation_id)
        else:
            self._send(Extent.CHANGES)

    def _streamed(self, draft: Json) -> None:
        if draft["calls"] != self.drafted_calls:
            self.drafted_calls = draft["calls"]
            self._later(Extent.CHANGES, _redraw_seconds())
        if draft["text"] or draft["reasoning"]:
            is_due = self.loop.time() - self.text_sent_at > pacing.INTERVAL / 2
            if is_due or self.frames.round != self.trace.rounds[-1].pk:
                self._send(Extent.TEXT)
            else:
                self._later(Extent.TEXT, pacing.INTERVAL)

    def _later(self, extent: Extent, seconds: float) -> None:
        if extent not in self.timers:
            self.timers[extent] = self.loop.call_later(seconds, self._send, extent)

    def _cancel_timers(self, covered: Extent) -> None:
        for extent in [each for each in self.timers if each <= covered]:
            self.timers.pop(extent).cancel()

    def _send(self, extent: Extent) -> None:
        self._cancel_timers(extent)
        self.text_sent_at = self.loop.time()
        if self.is_drawing:
            self.wanted_next = max(extent, self.wanted_next or extent)
        elif self.frames.is_quick(self.trace, extent):
            self._publish(self.frames.next(self.trace, extent))
        else:
            self.is_drawing = True
            drawing = self.loop.run_in_executor(_threads, self._draw, _still_copy(self.trace), extent)
            drawing.add_done_callback(self._drawn)

    def _draw(self, trace: Trace, extent: Extent) -> str | None:
        with translation.override(trace.turn.language):
            return self.frames.next(trace, extent)

    def _drawn(self, drawing: asyncio.Future[str | None]) -> None:
        self.is_drawing = False
        if error := drawing.exception():
            logger.error("Turn %s could not be drawn", self.trace.turn.pk, exc_info=error)
        else:
            self._publish(drawing.result())
        if extent := self.wanted_next:
            self.wanted_next = None
            self._send(extent)

    def _publish(self, frame: str | None) -> None:
        if frame:
            self.outbox.send_frame(self.group, frame)


def _still_copy(trace: Trace) -> Trace:
    """The engine goes on changing the turn, its open round and its lists. Other rows it replaces."""
    rounds = [copy.copy(round_) for round_ in trace.rounds]
    return Trace(copy.copy(trace.turn), list(trace.messages), rounds, list(trace.calls))
