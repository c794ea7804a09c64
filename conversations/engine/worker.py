"""A process's share of the turns: it claims them, keeps their leases, and takes over abandoned ones."""

import asyncio
import contextvars
import logging
import time
from contextlib import suppress

from django.conf import settings

from conversations.engine import database, leases
from conversations.engine.claim import Claim
from conversations.engine.events import Event, Listener
from conversations.engine.runner import run_turn
from conversations.llm.request import Json
from conversations.models import Trace
from conversations.models.turn import LEASE

HEARTBEAT_SECONDS = 1
# How long running tools get to finish when the process is asked to exit.
GRACE_SECONDS = 8
# A draft is written whole, so a long one is saved less often: at most this many characters a second.
DRAFT_CHARS_PER_SECOND = 20_000
logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, listener: Listener, takes_over: bool) -> None:
        self.listener = listener
        self.takes_over = takes_over
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.claims: dict[int, Claim] = {}
        self._queued_again: set[int] = set()
        # For each open round, its draft as last saved and when the next save is due.
        self._saved_drafts: dict[int, tuple[Json, float]] = {}
        self._heartbeat = asyncio.create_task(self._keep_heartbeat(), context=contextvars.Context())
        self._is_shutting_down = False

    def start(self, pk: int, accepted: Trace | None = None) -> None:
        """When the process is full the turn stays queued, and a later sweep finds it."""
        if pk in self.tasks:
            self._queued_again.add(pk)  # its previous task has not quite ended
        elif len(self.tasks) < settings.MAX_TURNS_PER_PROCESS and not self._is_shutting_down:
            self.tasks[pk] = asyncio.create_task(self._work(pk, accepted), context=contextvars.Context())

    def stop(self, pk: int) -> None:
        claim = self.claims.get(pk)
        if claim and not claim.trace.turn.stop_requested:
            claim.trace.turn.stop_requested = True
            self.tasks[pk].cancel()

    def read_decisions(self, pk: int) -> None:
        if claim := self.claims.get(pk):
            claim.decision_made.set()

    def redraw(self, pk: int) -> None:
        if claim := self.claims.get(pk):
            claim.emit(Event.WATCHED)

    async def shut_down(self) -> None:
        """Hand every turn over, after giving running tools a moment to finish."""
        self._is_shutting_down = True
        for pk, claim in self.claims.items():
            claim.is_shutting_down = True
            if not (claim.trace.open_calls or claim.is_saving):
                self.tasks[pk].cancel()
        for seconds in (GRACE_SECONDS, 1):
            if self.tasks:
                await asyncio.wait(self.tasks.values(), timeout=seconds)
            for task in self.tasks.values():
                task.cancel()
        self._heartbeat.cancel()

    async def _work(self, pk: int, accepted: Trace | None) -> None:
        try:
            if trace := await database.run_with_retries(leases.claim, pk, accepted):
                claim = self.claims[pk] = Claim(trace, self.listener, is_shutting_down=self._is_shutting_down)
                claim.emit(Event.CLAIMED)
                with suppress(leases.Superseded):
                    await run_turn(claim)
        except Exception:
            logger.exception("Turn %s was dropped; its lease will expire", pk)
        finally:
            del self.tasks[pk]
            if pk in self.claims:
                self.claims.pop(pk).emit(Event.RELEASED)
            if pk in self._queued_again:
                self._queued_again.remove(pk)
                self.start(pk)

    async def _keep_heartbeat(self) -> None:
        sweep_from = 0.0
        while True:
            try:
                await self._renew()
                room = settings.MAX_TURNS_PER_PROCESS - len(self.tasks)
                if self.takes_over and room > 0 and time.monotonic() >= sweep_from:
                    for pk in await database.run(leases.expired, room):
                        if pk not in self.tasks:
                            self.start(pk)
            except database.UNAVAILABLE as error:
                logger.warning("The database is unavailable: %s", str(error).partition("\n")[0])
                # Other workers could not renew their leases either. Let them, before taking their turns.
                sweep_from = time.monotonic() + LEASE.total_seconds() / 2
            except Exception:
                logger.exception("The heartbeat failed")
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _renew(self) -> None:
        claims = dict(self.claims)
        open_rounds = [claim.trace.open_round for claim in claims.values()]
        drafts = {round_.pk: round_.draft for round_ in open_rounds if round_}
        due = {pk: draft for pk, draft in drafts.items() if self._is_due(pk, draft)}
        epochs = {pk: claim.trace.turn.epoch for pk, claim in claims.items()}
        held, stopped = await database.run(leases.renew, epochs, due) if claims else (set(), set())
        self._saved_drafts = {pk: saved for pk, saved in self._saved_drafts.items() if pk in drafts}
        for pk, draft in due.items():
            self._saved_drafts[pk] = (draft, time.monotonic() + _length_of(draft) / DRAFT_CHARS_PER_SECOND)
        for pk, claim in claims.items():
            if self.claims.get(pk) is not claim:
                continue
            if pk in stopped:
                self.stop(pk)
            elif pk not in held and claim.trace.turn.status == "running":
                self.tasks[pk].cancel()

    def _is_due(self, round_pk: int, draft: Json) -> bool:
        saved, next_save = self._saved_drafts.get(round_pk, (None, 0.0))
        return draft is not saved and time.monotonic() >= next_save


def _length_of(draft: Json) -> int:
    arguments = sum(len(call["arguments"]) for call in draft.get("calls", []))
    return len(draft.get("text", "")) + len(draft.get("reasoning", "")) + arguments
