"""Runs a round's calls side by side, and saves each result as it lands."""

import asyncio
from functools import partial

from django.conf import settings
from django.db import connections
from django.utils import timezone

from conversations import toolbox
from conversations.engine import endings, results
from conversations.engine.events import Event
from conversations.engine.run import Rows, Run
from conversations.llm.text import clean
from conversations.models import ToolCall
from tools import Context
from tools.execution import Failure, Outcome, execute

Status = ToolCall.Status
# A nudge can be lost with Redis, so decisions are also looked for this often.
DECISION_POLL_SECONDS = 1


async def recover(run: Run) -> None:
    """Close what an earlier process left open. Only an idempotent tool is run again."""
    trace, tools = run.trace, toolbox.everything()
    lost = [
        results.cut_short(call, "The server restarted", timed=False)
        for call in trace.calls
        if call.status == Status.RUNNING and not (call.name in tools and tools[call.name].idempotent)
    ]
    if lost or trace.open_round:
        await run.save(
            lambda: [*endings.close_open_round(trace, "restart"), *results.save(lost, len(trace.messages))]
        )


async def work(run: Run) -> None:
    """Returns when each call has ended, or is waiting for a person."""
    running: dict[int, asyncio.Task[results.Ending]] = {}
    try:
        while True:
            undecided = any(call.status == Status.AWAITING_APPROVAL for call in run.trace.calls)
            if undecided and not run.leaving:
                run.nudged.clear()
                await run.save(partial(_apply_decisions, run))
            for call in run.trace.calls:
                if call.status == Status.RUNNING and call.pk not in running:
                    running[call.pk] = asyncio.create_task(_run(run, call))
            if not running:
                return
            await _first_of(list(running.values()), run.nudged if undecided and not run.leaving else None)
            if landed := [running.pop(pk).result() for pk, task in list(running.items()) if task.done()]:
                await run.save(partial(results.save, landed, len(run.trace.messages)))
                run.landed = [each for each in run.landed if each.call.pk in running]
    finally:
        for task in running.values():
            task.cancel()


async def invoke(call: ToolCall, context: Context) -> results.Ending:
    if tool := toolbox.everything().get(call.name):
        call.started_at = timezone.now()
        outcome = await execute(tool, call.arguments, context, settings.TOOL_SECONDS, connections.close_all)
    else:
        outcome = Outcome(f"The tool {call.name} is no longer available.", Failure.UNKNOWN_TOOL)
    return results.ending(call, outcome)


async def _run(run: Run, call: ToolCall) -> results.Ending:
    turn, loop = run.trace.turn, asyncio.get_running_loop()

    def show_progress(text: str) -> None:
        if call in run.trace.open_calls and not turn.is_finished:
            call.progress = clean(str(text)[:200])
            run.emit(Event.CHANGED)

    def report(text: str) -> None:
        loop.call_soon_threadsafe(show_progress, text)

    demo = bool(turn.assistant and turn.assistant.provider.is_demo)
    ending = await invoke(call, Context(turn.conversation.owner, report, sample_data=demo))
    run.landed.append(ending)
    return ending


async def _first_of(tasks: list[asyncio.Task[results.Ending]], nudged: asyncio.Event | None) -> None:
    if nudged is None:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return
    nudge = asyncio.create_task(nudged.wait())
    try:
        await asyncio.wait(
            [*tasks, nudge], timeout=DECISION_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        nudge.cancel()


def _apply_decisions(run: Run) -> Rows:
    approved, denied = [], []
    for call in run.trace.turn.calls.filter(status=Status.AWAITING_APPROVAL, approved__isnull=False):
        if call.approved:
            call.status, call.started_at = Status.RUNNING, timezone.now()
            call.save(update_fields=["status", "started_at"])
            approved.append(call)
        else:
            reason = f" Their reason: {call.denial_reason}" if call.denial_reason else ""
            denied.append(results.ending(call, Outcome(f"The user denied this call.{reason}"), Status.DENIED))
    return [*approved, *results.save(denied, len(run.trace.messages))]
