"""Runs a round's calls side by side, and saves each result as it lands."""

import asyncio
import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from django.utils import timezone

from conversations import toolbox
from conversations.engine import admission, endings
from conversations.engine.claim import Claim, Rows
from conversations.engine.events import Event
from conversations.llm.text import clean
from conversations.models import ToolCall, statements
from conversations.record import results
from tools import Context
from tools.execution import Failure, Outcome

Status = ToolCall.Status
# The message that announces a decision can be lost with Redis, so the database is also read this often.
DECISION_POLL_SECONDS = 1


async def recover(claim: Claim) -> None:
    """Close what an earlier process left open. Only an idempotent tool is queued to run again."""
    trace = claim.trace
    tools = toolbox.everything()
    lost = []
    repeated = []
    for call in trace.calls:
        if call.status != Status.RUNNING:
            continue
        if call.name in tools and tools[call.name].idempotent:
            repeated.append(copy.copy(call))
            repeated[-1].status = Status.QUEUED
        else:
            lost.append(results.cut_short(call, "The server restarted", timed=False))

    def write() -> Rows:
        statements.update(repeated, ("status",))
        closed = endings.close_open_round(trace.turn, "restart")
        return [*closed, *repeated, *results.save(lost, len(trace.messages))]

    if lost or repeated or trace.open_round:
        await claim.save(write)


async def work(claim: Claim) -> None:
    """Returns when each call has ended, or is waiting for a person."""
    running: dict[int, asyncio.Task[None]] = {}
    try:
        while True:
            if admission.is_due(claim.trace) and not claim.is_shutting_down:
                claim.decision_made.clear()
                await claim.save(partial(admission.advance, claim.trace))
            for call in claim.trace.calls:
                if call.status == Status.RUNNING and call.pk not in running:
                    running[call.pk] = asyncio.create_task(_run_call(claim, call))
            if not running:
                return
            is_asking = any(call.status == Status.AWAITING_APPROVAL for call in claim.trace.calls)
            await _first_of(
                list(running.values()),
                claim.decision_made if is_asking and not claim.is_shutting_down else None,
            )
            for task in running.values():
                if task.done():
                    task.result()  # raises if the engine itself failed
            batch = results.next_batch(claim.unsaved_results)
            if batch:
                await claim.save(partial(results.save, batch, len(claim.trace.messages)))
            for finished in batch:
                claim.unsaved_results.remove(finished)
                del running[finished.call.pk]
    finally:
        for task in running.values():
            task.cancel()


async def invoke(call: ToolCall, context: Context) -> results.FinishedCall:
    """For a call that the policy has just allowed."""
    if tool := toolbox.everything().get(call.name):
        call.started_at = timezone.now()
        outcome = await toolbox.executor().run(tool, call.arguments, context)
    else:
        outcome = Outcome(f"The tool {call.name} is no longer available.", Failure.UNKNOWN_TOOL)
    return results.finish(call, outcome)


async def _run_call(claim: Claim, call: ToolCall) -> None:
    turn = claim.trace.turn
    loop = asyncio.get_running_loop()

    def show_progress(text: str) -> None:
        if call in claim.trace.open_calls and not turn.is_finished:
            call.progress = clean(text)
            claim.emit(Event.CHANGED)

    reported = _LatestOnly(loop, show_progress)
    context = toolbox.context(turn.conversation.owner, turn.assistant)
    context = replace(context, progress=reported.put, conversation=turn.conversation, language=turn.language)
    claim.unsaved_results.append(await invoke(call, context))


class _LatestOnly:
    """Passes progress to the loop from any thread. A tool may report it for each of a million rows."""

    def __init__(self, loop: asyncio.AbstractEventLoop, show: Callable[[str], None]) -> None:
        self.loop = loop
        self.show = show
        self.text = ""
        self.is_scheduled = False

    def put(self, text: str) -> None:
        self.text = str(text)[:200]
        if not self.is_scheduled:
            self.is_scheduled = True
            self.loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self.is_scheduled = False
        self.show(self.text)


async def _first_of(tasks: list[asyncio.Task[None]], decision_made: asyncio.Event | None) -> None:
    if decision_made is None:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return
    decision = asyncio.create_task(decision_made.wait())
    try:
        await asyncio.wait(
            [*tasks, decision], timeout=DECISION_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        decision.cancel()
