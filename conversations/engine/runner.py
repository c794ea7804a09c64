"""The loop. Starting, resuming after an approval and recovering from a crash all go through it."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import IntegrityError

from conversations import policy, toolbox
from conversations.engine import calls, database, endings, marking, rounds
from conversations.engine.claim import Claim
from conversations.engine.events import Event
from conversations.engine.leases import Superseded
from conversations.llm.errors import ProviderError
from conversations.llm.request import Json
from conversations.models import Trace, Turn
from conversations.record import results

MAX_CRASHES = 3
logger = logging.getLogger(__name__)


async def run_turn(claim: Claim) -> None:
    turn = claim.trace.turn
    try:
        await _advance(claim)
    except (Superseded, IntegrityError):
        # An IntegrityError means that a write was retried although it had committed. The next claim
        # reads the rows afresh.
        raise
    except ProviderError as error:
        await _fail(claim, error.cause, error.message)
    except Exception as error:
        logger.exception("Turn %s failed", turn.pk)
        await _fail(claim, "internal", f"{type(error).__name__}; the server's log has the details.")
    except asyncio.CancelledError:
        if turn.status != "running" or not (turn.stop_requested or claim.is_shutting_down):
            raise
        await _leave(claim, partial(endings.stop if turn.stop_requested else endings.hand_over, turn))


async def _advance(claim: Claim) -> None:
    trace = claim.trace
    turn = claim.trace.turn
    if turn.crashes > MAX_CRASHES:
        return await _fail(claim, "crashes", f"The server went down {turn.crashes} times during this turn.")
    await toolbox.hub().wait_for(turn.tools)
    await calls.recover(claim)
    while True:
        if trace.open_calls and not turn.stop_requested:
            await calls.work(claim)
        claim.raise_if_stopping()
        if trace.open_calls:
            if await database.run_with_retries(endings.wait, turn):
                return None
        elif trace.rounds and trace.is_final(trace.rounds[-1]):
            return await database.run_with_retries(endings.finish, turn, await marking.answer_fields(claim))
        elif sum(r.succeeded for r in trace.rounds[turn.rounds_before_retry :]) >= settings.MAX_ROUNDS:
            limit = f"{settings.MAX_ROUNDS} rounds (TRACECHAT_MAX_ROUNDS)"
            return await _fail(claim, "rounds", f"The model was still calling tools after {limit}.")
        elif policy.has_lost_its_assistant(turn):
            return await _fail(claim, "assistant", "")
        else:
            await rounds.ask_model(claim)


async def _fail(claim: Claim, cause: str, error: str) -> None:
    await _leave(claim, partial(endings.fail, claim.trace.turn, cause, error))


async def _leave(claim: Claim, end: Callable[[Json | None], None]) -> None:
    turn = claim.trace.turn
    while batch := results.next_batch(claim.unsaved_results):
        await database.run_with_retries(claim.commit, partial(endings.keep_results, turn, batch))
        del claim.unsaved_results[: len(batch)]
    await database.run_with_retries(end, claim.draft)
    claim.trace = await database.run_with_retries(Trace.of, turn)
    if turn.status == Turn.Status.STOPPED:
        claim.emit(Event.CHANGED)  # the page need not wait for the marks
        await database.run_with_retries(endings.add_marks, turn, await marking.answer_fields(claim))
