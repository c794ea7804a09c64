"""Asks the model, and asks again while a failure has a remedy. Each attempt is a round."""

import asyncio
from collections import defaultdict
from functools import partial

from django.conf import settings
from django.utils import timezone

from conversations import policy, transcript
from conversations.engine import database, marking, prompts, replies
from conversations.engine.claim import Claim, Rows
from conversations.engine.events import Event
from conversations.llm import catalogue, workarounds
from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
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
_learned: defaultdict[tuple[object, ...], set[str]] = defaultdict(set)


async def ask_model(claim: Claim) -> None:
    turn = claim.trace.turn
    assert turn.assistant
    endpoint = turn.assistant.provider.endpoint()
    model = (endpoint, turn.assistant.model_id)
    with_these_tools = (*model, tuple(turn.tools))
    claim.workarounds |= _learned[model] | _learned.get(with_these_tools, set())
    skipped = await _ask_until_answered(claim, turn.assistant, endpoint)
    _learned[model] |= claim.workarounds - workarounds.FOR_ONE_TURN - workarounds.FOR_THESE_TOOLS
    if about_tools := claim.workarounds & workarounds.FOR_THESE_TOOLS:
        _learned[with_these_tools] |= about_tools
    if skipped != turn.skipped_turns:  # only now is it known to help, and worth passing to later turns
        await claim.update_turn(skipped_turns=skipped)
        turn.skipped_turns = skipped


async def _ask_until_answered(claim: Claim, assistant: Assistant, endpoint: Endpoint) -> int:
    """Returns how many of the oldest turns had to be left out."""
    depth = claim.trace.turn.depth
    skipped = claim.trace.turn.skipped_turns
    waits = list(RETRY_SECONDS)
    while True:
        open_round = partial(_open_round, claim, assistant, endpoint, skipped)
        try:
            await workarounds.send_until_accepted(
                open_round, partial(_send, claim, endpoint), endpoint.api, claim.workarounds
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
                raise await catalogue.explained(
                    error, endpoint, assistant.model_id, assistant.model_setting
                ) from None


async def _open_round(claim: Claim, assistant: Assistant, endpoint: Endpoint, skipped: int) -> Request:
    trace = claim.trace
    choice, specs = _offer(trace)
    options = transcript.options_for(assistant, endpoint)
    system_prompt = prompts.filled_in(assistant.system_prompt, trace.turn)
    snapshots = [Snapshot.of(value) for value in (system_prompt, specs, options)]
    prompt, tools, stored_options = snapshots
    round_ = rows.new_round(
        trace.turn, assistant.model_id, prompt, tools, stored_options, len(trace.messages)
    )
    round_.choice = choice
    round_.workarounds = sorted(claim.workarounds)
    round_.skipped_turns = skipped
    if claim.earlier_turns is None:
        claim.earlier_turns = (
            await database.run_with_retries(transcript.earlier_turns, trace.turn, options)
            if trace.turn.depth
            else []
        )

    def write() -> Rows:
        if not trace.rounds or _snapshot_ids(trace.rounds[-1]) != _snapshot_ids(round_):
            Snapshot.store(snapshots)
        round_.started_at = timezone.now()
        statements.insert(round_)
        return [round_]

    await claim.save(write)
    return await database.run_with_retries(transcript.request_of, round_, trace, claim.earlier_turns)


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


async def _send(claim: Claim, endpoint: Endpoint, request: Request) -> None:
    round_ = claim.trace.rounds[-1]
    reply = FORMATS[endpoint.api].reply(endpoint.key)
    limits = Limits(
        silence=settings.PROVIDER_SILENCE_SECONDS,
        thinking=settings.PROVIDER_THINKING_SECONDS,
        chars=settings.MAX_REPLY_CHARS,
        calls=replies.max_calls(),
    )
    claim.raise_if_stopping()
    try:
        await exchange(endpoint, request, reply, limits, partial(_show_draft, claim, round_, reply))
        await replies.check_answer(reply, request)
    except ProviderError as error:
        error.came_after_output = bool(round_.draft.get("text") or round_.draft.get("calls"))
        await claim.save(partial(replies.save_failure, round_, reply, error))
        raise
    judged = await replies.judge_calls(round_, request, reply)
    await marking.mark_calls(claim, [call for call, _ in judged])
    await claim.save(partial(replies.save, claim.trace, round_, reply, judged))


def _show_draft(claim: Claim, round_: Round, reply: Reply) -> None:
    draft = reply.draft()
    del draft["calls"][settings.MAX_CALLS_PER_ROUND :]
    if any(draft.values()) and draft != round_.draft:
        round_.draft = draft
        round_.first_token_at = round_.first_token_at or timezone.now()
        claim.emit(Event.STREAMED)
