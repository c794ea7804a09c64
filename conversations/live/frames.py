"""A turn as a series of numbered frames, each of which carries only what has changed.

A frame is a line of JSON. Its `html` is the turn, in which parts that the page already has are
stubs unless the frame is `whole`. `answer` and `reasoning` carry only what is new.
"""

from enum import IntEnum

from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from pydantic_core import to_json

from conversations.live.markdown_stream import MARKER, QUICK_CHARS, MarkdownStream
from conversations.llm.request import Json
from conversations.models import Round, Trace
from conversations.models.tool_call import PREVIEW_CHARS
from conversations.presenters.markdown import has_fence
from conversations.presenters.turn import TurnPresenter

# A turn within these takes a few milliseconds to draw.
QUICK_ROWS = 12
QUICK_MARKS = 40
QUICK_TURN_CHARS = 10_000


class Extent(IntEnum):
    """How much a frame covers. Each includes those before it."""

    TEXT = 1
    CHANGES = 2
    WHOLE = 3


class Frames:
    def __init__(self) -> None:
        self.sequence = 0
        self.kept: set[str] = set()
        self.round: int | None = None
        self.markdown = MarkdownStream()
        self.text_length = 0
        self.reasoning_sent = 0

    def is_quick(self, trace: Trace, extent: Extent) -> bool:
        """Whether the next frame is little enough work for the event loop."""
        if extent > Extent.TEXT and not _is_small(trace):
            return False
        if (round_ := trace.answer_round) is None:
            return True
        source = _source(trace, round_)
        if round_.pk == self.round and len(source) >= self.text_length:
            return self.markdown.is_quick(source)
        return len(source) <= QUICK_CHARS and not has_fence(source)

    def next(self, trace: Trace, extent: Extent) -> str | None:
        turn = trace.turn
        frame = self._new_text(trace)
        if extent is Extent.WHOLE:
            frame = {}  # the HTML has all of the text
        if extent > Extent.TEXT:
            whole = extent is Extent.WHOLE
            frame = {"html": self._html(trace, whole), "parent": turn.parent_id, "whole": whole} | frame
        if not frame:
            return None
        self.sequence += 1
        frame |= {"turn": turn.pk, "epoch": turn.epoch, "sequence": self.sequence}
        return to_json(frame).decode() + "\n"

    def _new_text(self, trace: Trace) -> Json:
        frame: Json = {}
        round_ = trace.answer_round
        text, reasoning = trace.said(round_) if round_ else ("", "")
        current = round_.pk if round_ and (text or reasoning) else None
        # Text shrinks when a closing tag shows, at its end, that it began with reasoning.
        if current != self.round or len(text) < self.text_length:
            self.round = current
            self.markdown = MarkdownStream()
            self.reasoning_sent = 0
            frame["clear"] = True
        self.text_length = len(text)
        if len(reasoning) > self.reasoning_sent:
            frame["reasoning"] = reasoning[self.reasoning_sent :]
            self.reasoning_sent = len(reasoning)
        if round_ and (writes := self.markdown.grow(_source(trace, round_))):
            frame["answer"] = writes
        return frame

    def _html(self, trace: Trace, whole: bool) -> str:
        shown_turn = TurnPresenter(trace)
        answer = None
        if whole:
            self.kept = {"versions"}
            answer = SafeString(self.markdown.html)
        if trace.turn.status != "running":
            final = shown_turn.answer
            if final != self.markdown.html.replace(MARKER, ""):
                answer = final
                self.kept.discard("answer")
        context = {
            "shown_turn": shown_turn,
            "kept": self.kept,
            "live_answer": answer,
            "is_owner": True,
            "on_server": True,
            "tracebacks": trace.turn.conversation.owner.is_staff,
        }
        html = render_to_string("turn/turn.html", context)
        rows = shown_turn.rounds + shown_turn.calls
        self.kept |= {"question", "answer", "reasoning", *(row.dom_id for row in rows if row.is_settled)}
        return html


def _source(trace: Trace, round_: Round) -> str:
    text = trace.said(round_).text
    return f"~~~~json\n{text}" if text and round_.structured else text


def _is_small(trace: Trace) -> bool:
    drafted = [call["arguments"] for round_ in trace.rounds for call in round_.draft.get("calls", [])]
    if len(trace.rounds) + len(trace.calls) + len(drafted) > QUICK_ROWS:
        return False
    if len(trace.turn.marks or []) + sum(len(call.marks or []) for call in trace.calls) > QUICK_MARKS:
        return False
    texts = [trace.said(round_).text for round_ in trace.rounds]
    if any(map(has_fence, texts)) or any(call.extras for call in trace.calls):
        return False
    values = sum(len(call.arguments) + min(call.output_chars, PREVIEW_CHARS) for call in trace.calls)
    return values + sum(map(len, texts + drafted)) <= QUICK_TURN_CHARS
