from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from conversations.models.message import Message
from conversations.models.round import Round
from conversations.models.tool_call import ToolCall
from conversations.models.turn import Turn

Row = TypeVar("Row", Message, Round, ToolCall)


class Said(NamedTuple):
    text: str
    reasoning: str


@dataclass(eq=False)
class Trace:
    """A turn with its rows. The runner works from it, and every page draws it."""

    turn: Turn
    messages: list[Message] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)

    @classmethod
    def load(cls, turns: Sequence[Turn], tool_messages: bool = False) -> list["Trace"]:
        traces = {turn.pk: cls(turn) for turn in turns}
        # A running turn gains rows between these queries. In this order, what a row points to is read later.
        for call in ToolCall.previews().filter(turn__in=traces).order_by("pk"):
            traces[call.turn_id or 0].calls.append(call)
        for round_ in Round.objects.filter(turn__in=traces).order_by("pk"):
            round_.turn = traces[round_.turn_id].turn
            traces[round_.turn_id].rounds.append(round_)
        messages = Message.objects.filter(turn__in=traces).order_by("turn", "position")
        for message in messages if tool_messages else messages.exclude(role="tool"):
            traces[message.turn_id].messages.append(message)
        return list(traces.values())

    @classmethod
    def of(cls, turn: Turn) -> "Trace":
        return cls.load([turn], tool_messages=True)[0]

    def absorb(self, rows: Sequence[Message | Round | ToolCall]) -> None:
        """Take in rows that have been committed, in place of their earlier versions."""
        for row in rows:
            if isinstance(row, Message):
                _add_or_replace(self.messages, row)
            elif isinstance(row, Round):
                _add_or_replace(self.rounds, row)
            else:
                row.unload_output()
                _add_or_replace(self.calls, row)

    @property
    def question(self) -> str:
        return self.messages[0].content

    @property
    def answer(self) -> str:
        """The last text that the model wrote, even if partial."""
        return next(filter(None, (self.said(round_).text for round_ in reversed(self.rounds))), "")

    @property
    def answer_round(self) -> Round | None:
        """The round whose text stands below the trace. A round that made calls keeps its text inside."""
        last = self.rounds[-1] if self.rounds else None
        return last if last and (not last.succeeded or self.is_final(last)) else None

    @property
    def open_round(self) -> Round | None:
        return self.rounds[-1] if self.rounds and self.rounds[-1].is_open else None

    @property
    def open_calls(self) -> list[ToolCall]:
        return [call for call in self.calls if call.is_open]

    @property
    def usage(self) -> tuple[int, int] | None:
        counted = [r for r in self.rounds if r.input_tokens is not None or r.output_tokens is not None]
        if not counted:
            return None
        return sum(r.input_tokens or 0 for r in counted), sum(r.output_tokens or 0 for r in counted)

    def said(self, round_: Round) -> Said:
        for message in self.messages:
            if round_.message_id and message.pk == round_.message_id:
                return Said(message.content, message.reasoning)
        return Said(round_.draft.get("text", ""), round_.draft.get("reasoning", ""))

    def calls_of(self, round_: Round) -> list[ToolCall]:
        return [call for call in self.calls if call.round_id == round_.pk]

    def is_final(self, round_: Round) -> bool:
        return round_.succeeded and all(call.is_hosted for call in self.calls_of(round_))


def _add_or_replace(rows: list[Row], row: Row) -> None:
    if row in rows:
        rows[rows.index(row)] = row
    else:
        rows.append(row)
