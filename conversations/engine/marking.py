"""Marks a running turn's calls and answer, off the event loop. A fault here never fails the turn."""

import asyncio
import copy
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from conversations.engine import database
from conversations.engine.claim import Claim
from conversations.llm.request import Json
from conversations.marking import live
from conversations.marking.reader import Fetch
from conversations.marking.walk import ANSWER_FIELDS
from conversations.models import ToolCall, Trace
from conversations.sources import mentions

TRIVIAL_CHARS = 5000
logger = logging.getLogger(__name__)
# These wait for the database's threads and for helper processes, so they are neither.
_threads = ThreadPoolExecutor(16, thread_name_prefix="marking")


class Abandoned(Exception):
    """The turn has been stopped or handed over."""


async def mark_calls(claim: Claim, calls: list[ToolCall]) -> None:
    """Before they are saved, so that whoever is asked to approve one sees its marks."""
    if not calls:
        return
    trace = claim.trace
    if _are_trivial(trace, calls):  # a trip to a thread would only delay the tools
        live.flag_repeats(trace, calls, in_earlier_turns=[])
    else:
        await _in_a_thread(partial(live.mark_calls, trace, calls), trace)


async def answer_fields(claim: Claim) -> Json:
    """What to save on the turn."""
    trace = replace(claim.trace, turn=copy.copy(claim.trace.turn))
    await _in_a_thread(partial(live.mark_answer, trace), trace)
    return {name: getattr(trace.turn, name) for name in ANSWER_FIELDS}


def _are_trivial(trace: Trace, calls: list[ToolCall]) -> bool:
    if trace.turn.depth or sum(len(call.arguments) for call in trace.calls + calls) > TRIVIAL_CHARS:
        return False
    return not any(mentions.may_be_in_data(call.arguments) for call in calls)


async def _in_a_thread(mark: Callable[[Fetch], None], trace: Trace) -> None:
    is_over = threading.Event()

    def fetch(read: Callable[[], Any]) -> Any:
        if is_over.is_set():
            raise Abandoned
        return database.run_from_a_thread(read)

    try:
        await asyncio.get_running_loop().run_in_executor(_threads, mark, fetch)
    except Exception:
        logger.exception("Turn %s could not be marked", trace.turn.pk)
    finally:
        is_over.set()
