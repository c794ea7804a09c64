"""Asks the model, and asks again while a failure has a remedy. Each attempt is a round."""

import asyncio
from collections import defaultdict
from functools import partial

from django.conf import settings
from django.utils import timezone

from conversations import policy, transcript
from conversations.engine import replies
from conversations.engine.database import patiently
from conversations.engine.events import Event
from conversations.engine.run import Rows, Run
from conversations.llm import workarounds
from conversations.llm.errors import Cause, ProviderError
from conversations.llm.exchange import Limits, exchange
from conversations.llm.formats import FORMATS
from conversations.llm.reply import Reply
from conversations.llm.request import GENERAL_CHOICES, Endpoint, Json, Request
from conversations.models import Assistant, Round, Snapshot, Trace, statements
from conversations.record import rows

RETRY_SECONDS = (0.5, 2.0)
LONGEST_WAIT_SECONDS = 30
PASSING_CAUSES = (Cause.BUSY, Cause.UNREACHABLE, Cause.CUT)

# Workarounds that a model has needed before, so that only its first request pays for them.
_learned: defaultdict[tuple[Endpoint, str], set[str]] = defaultdict(set)


async def ask_model(run: Run) -> None:
    turn = run.trace.turn
    assert turn.assistant
    endpoint = turn.assistant.provider.endpoint()
    learned = _learned[endpoint, turn.assistant.model_id]
    run.workarounds |= learned
    skipped = await _ask_until_answered(run, turn.assistant, endpoint)
    learned |= run.workarounds - workarounds.FOR_ONE_TURN
    if skipped != turn.skipped_turns:  # only now is it known to help, and worth passing to later turns
        await run.update_turn(skipped_turns=skipped)
        turn.skipped_turns = skipped


async def _ask_until_answered(run: Run, assistant: Assistant, endpoint: Endpoint) -> int:
    """Returns how many of the oldest turns had to be left out."""
    depth = run.trace.turn.depth
    skipped = run.trace.turn.skipped_turns
    waits = list(RETRY_SECONDS)
    while True:
        open_round = partial(_open_round, run, assistant, endpoint, skipped)
        try:
            await workarounds.send_until_accepted(
                open_round, partial(_send, run, endpoint), endpoint.api, run.workarounds
            )
            return skipped
        except ProviderError as error:
            if error.came_after_output:  # people have read part of the reply, so they decide whether to retry
                raise
            if error.cause is Cause.OVERFLOW and skipped < depth:
                skipped += (depth - skipped + 1) // 2
            elif error.cause in PASSING_CAUSES and waits and (error.retry_after or 0) <= LONGEST_WAIT_SECONDS:
                await asyncio.sleep(max(waits.pop(0), error.retry_after or 0))
            else:
                raise


async def _open_round(run: Run, assistant: Assistant, endpoint: Endpoint, skipped: int) -> Request:
    trace = run.trace
    choice, specs = _offer(trace)
    options = transcript.options_for(assistant, endpoint)
    snapshots = [Snapshot.of(value) for value in (assistant.system_prompt, specs, options)]
    prompt, tools, stored_options = snapshots
    round_ = rows.new_round(
        trace.turn, assistant.model_id, prompt, tools, stored_options, len(trace.messages)
    )
    round_.choice = choice
    round_.workarounds = sorted(run.workarounds)
    round_.skipped_turns = skipped
    if run.earlier_turns is None:
        run.earlier_turns = (
            await patiently(transcript.earlier_turns, trace.turn, options) if trace.turn.depth else []
        )

    def write() -> Rows:
        if not trace.rounds or _snapshot_ids(trace.rounds[-1]) != _snapshot_ids(round_):
            Snapshot.store(snapshots)
        round_.started_at = timezone.now()
        statements.insert(round_)
        return [round_]

    await run.save(write)
    return await patiently(transcript.request_of, round_, trace, run.earlier_turns)


def _offer(trace: Trace) -> tuple[str, list[Json]]:
    """The tool choice and the tools' definitions for the next request."""
    tools = policy.tools_of(trace.turn)
    choice = trace.turn.tool_choice
    # Forcing again after the results would loop for ever.
    if choice != "none" and any(round_.succeeded for round_ in trace.rounds):
        choice = "auto"
    if choice in tools and choice not in GENERAL_CHOICES:
        return choice, [tools[choice].spec]
    if choice not in GENERAL_CHOICES:  # the forced tool has been taken away since
        choice = "auto"
    return choice, [tool.spec for tool in tools.values()]


def _snapshot_ids(round_: Round) -> tuple[str, ...]:
    return round_.prompt_id, round_.tools_id, round_.options_id


async def _send(run: Run, endpoint: Endpoint, request: Request) -> None:
    round_ = run.trace.rounds[-1]
    reply = FORMATS[endpoint.api].reply(endpoint.key)
    limits = Limits(settings.PROVIDER_SILENCE_SECONDS, settings.MAX_REPLY_CHARS, replies.max_calls())
    run.check_not_cut_off()
    try:
        await exchange(endpoint, request, reply, limits, partial(_show_draft, run, round_, reply))
        await replies.check_answer(reply, request)
    except ProviderError as error:
        error.came_after_output = round_.first_token_at is not None
        await run.save(partial(replies.save_failure, round_, reply, error))
        raise
    judged = await replies.judge_calls(round_, request, reply)
    await run.save(partial(replies.save, run.trace, round_, reply, judged))


def _show_draft(run: Run, round_: Round, reply: Reply) -> None:
    draft = reply.draft()
    del draft["calls"][settings.MAX_CALLS_PER_ROUND :]
    if any(draft.values()) and draft != round_.draft:
        round_.draft = draft
        round_.first_token_at = round_.first_token_at or timezone.now()
        run.emit(Event.STREAMED)
