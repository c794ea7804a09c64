"""Asks the model, and asks again while a failure has a remedy. Each attempt is a round."""

import asyncio
from collections import defaultdict
from functools import partial

from django.conf import settings
from django.utils import timezone

from conversations import policy, transcript
from conversations.demo import transport as demo
from conversations.engine import replies
from conversations.engine.database import patiently
from conversations.engine.events import Event
from conversations.engine.run import Rows, Run
from conversations.llm import workarounds
from conversations.llm.errors import Cause, ProviderError
from conversations.llm.exchange import Limits, exchange, http_transport
from conversations.llm.formats import FORMATS
from conversations.llm.reply import Reply
from conversations.llm.request import GENERAL_CHOICES, Endpoint, Request
from conversations.models import Assistant, Round, Snapshot, statements

RETRY_SECONDS = (0.5, 2.0)
LONGEST_WAIT_SECONDS = 30

# Workarounds that a model has needed before, so that only its first request pays for them.
_learned: defaultdict[tuple[Endpoint, str], set[str]] = defaultdict(set)


async def ask_model(run: Run) -> None:
    turn = run.trace.turn
    assert turn.assistant
    endpoint, waits = turn.assistant.provider.endpoint(), list(RETRY_SECONDS)
    learned = _learned[endpoint, turn.assistant.model_id]
    run.workarounds |= learned
    skipped = turn.skipped_turns
    while True:
        request = await _open_round(run, turn.assistant, endpoint, skipped)
        error = await _attempt(run, endpoint, request)
        if error is None:
            learned |= run.workarounds - workarounds.FOR_ONE_TURN
            if (
                skipped != turn.skipped_turns
            ):  # only now is it known to help, and worth passing to later turns
                await run.save(list, skipped_turns=skipped)
                turn.skipped_turns = skipped
            return
        if run.trace.rounds[-1].first_token_at:  # people have read part of it, so the choice is theirs
            raise error
        if workaround := workarounds.remedy(request, endpoint.api, error):
            run.workarounds.add(workaround)
        elif error.cause is Cause.OVERFLOW and skipped < turn.depth:
            skipped += (turn.depth - skipped + 1) // 2
        elif error.cause in (Cause.BUSY, Cause.UNREACHABLE, Cause.CUT) and waits:
            seconds = max(waits.pop(0), error.retry_after or 0)
            if seconds > LONGEST_WAIT_SECONDS:
                raise error
            await asyncio.sleep(seconds)
        else:
            raise error


async def _open_round(run: Run, assistant: Assistant, endpoint: Endpoint, skipped: int) -> Request:
    trace = run.trace
    turn = trace.turn
    tools = policy.tools_of(turn)
    # Forcing again after the results would loop for ever.
    first = not any(round_.succeeded for round_ in trace.rounds)
    choice = turn.tool_choice if first or turn.tool_choice == "none" else "auto"
    if choice not in (*GENERAL_CHOICES, *tools):
        choice = "auto"  # the forced tool has been taken away since
    names = list(tools) if choice in GENERAL_CHOICES else [choice]
    options = transcript.options_for(assistant, endpoint)
    prompt = Snapshot.of(assistant.system_prompt)
    specs = Snapshot.of([tools[name].spec for name in names])
    round_ = Round(
        turn=turn,
        model=assistant.model_id,
        prompt=prompt,
        tools=specs,
        options=Snapshot.of(options),
        choice=choice,
        workarounds=sorted(run.workarounds),
        structured=bool(assistant.answer_schema),
        skipped_turns=skipped,
        message_count=len(trace.messages),
    )
    if run.earlier_turns is None:
        run.earlier_turns = await patiently(transcript.earlier_turns, turn, options) if turn.depth else []
    requests = []

    def write() -> Rows:
        if not trace.rounds or _snapshots(trace.rounds[-1]) != _snapshots(round_):
            Snapshot.store([prompt, specs, round_.options])
        round_.started_at = timezone.now()
        statements.insert(round_)
        requests.append(transcript.request_of(round_, trace, run.earlier_turns))
        return [round_]

    await run.save(write)
    return requests[-1]


def _snapshots(round_: Round) -> tuple[str, ...]:
    return round_.prompt_id, round_.tools_id, round_.options_id


async def _attempt(run: Run, endpoint: Endpoint, request: Request) -> ProviderError | None:
    round_, reply = run.trace.rounds[-1], FORMATS[endpoint.api].reply(endpoint.key)
    transport = demo.stream if endpoint.api == "demo" else await http_transport()
    run.check_not_cut_off()
    try:
        show = partial(_show, run, round_, reply)
        limits = Limits(settings.PROVIDER_SILENCE_SECONDS, settings.MAX_REPLY_CHARS, replies.max_calls())
        await exchange(transport, endpoint, request, reply, limits, show)
        await replies.check_answer(reply, request)
    except ProviderError as error:
        await run.save(partial(replies.save_failure, round_, reply, error))
        return error
    judged = await replies.judge_calls(run.trace, round_, request, reply)
    await run.save(partial(replies.save, run.trace, round_, reply, judged))
    return None


def _show(run: Run, round_: Round, reply: Reply) -> None:
    draft = reply.draft()
    del draft["calls"][settings.MAX_CALLS_PER_ROUND :]
    if any(draft.values()) and draft != round_.draft:
        round_.draft, round_.first_token_at = draft, round_.first_token_at or timezone.now()
        run.emit(Event.STREAMED)
