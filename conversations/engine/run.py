import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from conversations.engine import database, leases
from conversations.engine.events import Event, Listener
from conversations.llm.request import Entry, Json
from conversations.models import Message, Round, ToolCall, Trace

Rows = Sequence[Message | Round | ToolCall]


@dataclass(eq=False)
class Run:
    """One process's hold on a turn."""

    trace: Trace
    listener: Listener
    # Set when a person has decided on a call.
    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    # Set when the process is about to exit: running tools may finish, but nothing new begins.
    leaving: bool = False
    earlier_turns: list[list[Entry]] | None = None
    workarounds: set[str] = field(default_factory=set)

    @property
    def draft(self) -> Json | None:
        return self.trace.open_round.draft if self.trace.open_round else None

    def emit(self, event: Event) -> None:
        self.listener(event, self.trace)

    async def save(self, write: Callable[[], Rows], **turn_changes: object) -> None:
        """`write` may be tried several times, so it changes nothing in the trace itself."""

        def commit() -> Rows:
            with leases.holding(self.trace.turn, **turn_changes):
                return write()

        self.trace.absorb(await database.patiently(commit))
        self.emit(Event.CHANGED)
