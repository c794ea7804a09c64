import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from django.db import OperationalError

from conversations.engine import database, leases
from conversations.engine.events import Event, Listener
from conversations.llm.request import Entry, Json
from conversations.models import Message, Round, ToolCall, Trace
from conversations.models.transactions import is_disk_full
from conversations.record.results import FinishedCall

Rows = Sequence[Message | Round | ToolCall]


@dataclass(eq=False)
class Claim:
    """A turn that this process has claimed, with what it knows that is not yet saved."""

    trace: Trace
    listener: Listener
    # Set when a person has decided on a call.
    decision_made: asyncio.Event = field(default_factory=asyncio.Event)
    # Set when the process is about to exit: running tools may finish, but nothing new begins.
    is_shutting_down: bool = False
    is_saving: bool = False
    # Results that tools have returned and that may not be saved yet.
    unsaved_results: list[FinishedCall] = field(default_factory=list)
    earlier_turns: list[list[Entry]] | None = None
    workarounds: set[str] = field(default_factory=set)

    @property
    def draft(self) -> Json | None:
        return self.trace.open_round.draft if self.trace.open_round else None

    def raise_if_stopping(self) -> None:
        """A Stop or a shutdown cancels the turn's task. This catches one that came before the task began."""
        if self.is_shutting_down or self.trace.turn.stop_requested:
            raise asyncio.CancelledError

    def emit(self, event: Event) -> None:
        self.listener(event, self.trace)

    async def save(self, write: Callable[[], Rows], **turn_changes: object) -> None:
        """`write` may be tried several times, so it changes nothing in the trace itself."""

        self.is_saving = True
        self.trace.absorb(await database.run_with_retries(self.commit, write, **turn_changes))
        self.is_saving = False
        self.emit(Event.CHANGED)

    async def update_turn(self, **changes: object) -> None:
        await self.save(list, **changes)

    def commit(self, write: Callable[[], Rows], **turn_changes: object) -> Rows:
        try:
            with leases.holding(self.trace.turn, **turn_changes):
                return write()
        except OperationalError as error:
            if is_disk_full(error):  # the next try may at least record that the tools ran
                for finished in self.unsaved_results:
                    finished.cut_to_fit()
            raise
