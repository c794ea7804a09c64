"""Renders the engine's events once, as numbered frames for every page that shows the conversation.

A frame is a line of JSON. Its `html` is the turn, in which parts that the page already has are
stubs unless the frame is `whole`. `answer` and `reasoning` carry only what is new.
"""

import asyncio
import logging

from django.template.loader import render_to_string
from django.utils import translation
from django.utils.safestring import SafeString
from pydantic_core import to_json

from conversations.engine.events import Event
from conversations.llm import pacing
from conversations.llm.request import Json
from conversations.models import Trace
from conversations.web.markdown_stream import MARKER, MarkdownStream
from conversations.web.outbox import Outbox, conversation_group
from conversations.web.turn_view import TurnView, answer_round

CATCH_UP = {"type": "frame", "text": "{}\n"}
logger = logging.getLogger(__name__)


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
    def __init__(self, trace: Trace, outbox: Outbox) -> None:
        self.trace, self.outbox, self.loop = trace, outbox, asyncio.get_running_loop()
        self.group = conversation_group(trace.turn.conversation.owner_id, trace.turn.conversation_id)
        self.sequence = 0
        self.kept: set[str] = set()
        self.round: int | None = None
        self.markdown, self.reasoning_sent = MarkdownStream(), 0
        self.drafted_calls: list[Json] = []
        self.text_sent_at = 0.0
        self.timers: dict[str, asyncio.TimerHandle] = {}

    def handle(self, event: Event, trace: Trace) -> None:
        self.trace = trace
        if event is Event.STREAMED:
            self._streamed(trace.rounds[-1].draft)
        elif event is Event.CHANGED:
            self._later("turn", _redraw_seconds())
        elif event is Event.RELEASED and trace.turn.status == "running":  # another process has it now
            self._cancel_timers()
            self.outbox.publish(self.group, CATCH_UP)
        else:
            self._send("turn", whole=event is not Event.RELEASED)

    def _streamed(self, draft: Json) -> None:
        if draft["calls"] != self.drafted_calls:
            self.drafted_calls = draft["calls"]
            self._later("turn", _redraw_seconds())
        if draft["text"] or draft["reasoning"]:
            is_due = self.loop.time() - self.text_sent_at > pacing.INTERVAL / 2
            if is_due or self.round != self.trace.rounds[-1].pk:
                self._send("text")
            else:
                self._later("text", pacing.INTERVAL)

    def _later(self, part: str, seconds: float) -> None:
        if part not in self.timers:
            self.timers[part] = self.loop.call_later(seconds, self._send, part)

    def _cancel_timers(self, only: str = "") -> None:
        for part in [name for name in self.timers if only in ("", name)]:
            self.timers.pop(part).cancel()

    def _send(self, part: str, whole: bool = False) -> None:
        turn = self.trace.turn
        self._cancel_timers("text" if part == "text" else "")
        if whole:  # the turn's own task, and the timers that it sets, keep this from the first frame on
            translation.activate(turn.language)
        frame = self._new_text()
        if part == "turn":
            frame = {"html": self._html(whole, frame), "parent": turn.parent_id, "whole": whole} | frame
        if frame:
            self.sequence += 1
            frame |= {"turn": turn.pk, "epoch": turn.epoch, "sequence": self.sequence}
            text = to_json(frame).decode()
            self.outbox.publish(self.group, {"type": "frame", "text": text + "\n"})

    def _new_text(self) -> Json:
        frame: Json = {}
        round_ = answer_round(self.trace)
        text, reasoning = self.trace.said(round_) if round_ else ("", "")
        current = round_.pk if round_ and (text or reasoning) else None
        if current != self.round:
            self.round, self.markdown, self.reasoning_sent = current, MarkdownStream(), 0
            frame["clear"] = True
        if len(reasoning) > self.reasoning_sent:
            frame["reasoning"], self.reasoning_sent = reasoning[self.reasoning_sent :], len(reasoning)
        if (
            round_
            and text
            and (writes := self.markdown.grow(f"~~~~json\n{text}" if round_.structured else text))
        ):
            frame["answer"] = writes
        if frame:
            self.text_sent_at = self.loop.time()
        return frame

    def _html(self, whole: bool, new_text: Json) -> str:
        view, turn = TurnView(self.trace), self.trace.turn
        answer = SafeString(self.markdown.html) if whole else None
        if whole:
            self.kept = {"versions"}
            new_text.clear()
        elif turn.status != "running" and (final := view.answer) != self.markdown.html.replace(MARKER, ""):
            answer = final
            self.kept.discard("answer")
        context = {
            "view": view,
            "kept": self.kept,
            "live_answer": answer,
            "is_owner": True,
            "on_server": True,
        }
        html = render_to_string(
            "partials/turn.html", context | {"tracebacks": turn.conversation.owner.is_staff}
        )
        rows = view.rounds + view.calls
        self.kept |= {"question", "answer", "reasoning", *(row.dom_id for row in rows if row.is_settled)}
        return html
