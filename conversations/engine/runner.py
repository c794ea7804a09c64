"""The loop. Starting, resuming after an approval and recovering from a crash all go through it."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import IntegrityError

from conversations import policy, toolbox
from conversations.engine import calls, endings, rounds
from conversations.engine.database import patiently
from conversations.engine.leases import Superseded
from conversations.engine.run import Run
from conversations.llm.errors import ProviderError
from conversations.llm.request import Json
from conversations.models import Trace
from conversations.record import results

MAX_CRASHES = 3
logger = logging.getLogger(__name__)


async def run_turn(run: Run) -> None:
    turn = run.trace.turn
    try:
        await _advance(run)
    except (Superseded, IntegrityError):
        raise  # the second means a write repeated after its commit went unheard; a new claim reads afresh
    except ProviderError as error:
        await _fail(run, error.cause, error.message)
    except Exception as error:
        logger.exception("Turn %s failed", turn.pk)
        await _fail(run, "internal", f"{type(error).__name__}; the server's log has the details.")
    except asyncio.CancelledError:
        if turn.status != "running" or not (turn.stop_requested or run.leaving):
            raise
        await _leave(run, partial(endings.stop if turn.stop_requested else endings.hand_over, turn))


async def _advance(run: Run) -> None:
    trace = run.trace
    turn = run.trace.turn
    if turn.crashes > MAX_CRASHES:
        return await _fail(run, "crashes", f"The server went down {turn.crashes} times during this turn.")
    await toolbox.hub().wait_for(turn.tools)
    await calls.recover(run)
    while True:
        if trace.open_calls and not turn.stop_requested:
            await calls.work(run)
        run.check_not_cut_off()
        if trace.open_calls:
            if await patiently(endings.wait, turn):
                return None
        elif trace.rounds and trace.is_final(trace.rounds[-1]):
            return await patiently(endings.finish, turn)
        elif sum(r.succeeded for r in trace.rounds[turn.rounds_before_retry :]) >= settings.MAX_ROUNDS:
            limit = f"{settings.MAX_ROUNDS} rounds (TRACECHAT_MAX_ROUNDS)"
            return await _fail(run, "rounds", f"The model was still calling tools after {limit}.")
        elif policy.has_lost_its_assistant(turn):
            return await _fail(run, "assistant", "")
        else:
            await rounds.ask_model(run)


async def _fail(run: Run, cause: str, error: str) -> None:
    await _leave(run, partial(endings.fail, run.trace.turn, cause, error))


async def _leave(run: Run, end: Callable[[Json | None], None]) -> None:
    turn = run.trace.turn
    while batch := results.next_batch(run.unsaved_results):
        await patiently(run.commit, partial(endings.keep_results, turn, batch))
        del run.unsaved_results[: len(batch)]
    await patiently(end, run.draft)
    run.trace = await patiently(Trace.of, turn)
