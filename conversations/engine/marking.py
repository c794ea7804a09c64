"""Marks a running turn's calls and answer, off the event loop. A fault here never fails the turn."""

import asyncio
import copy
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from conversations.engine import database
from conversations.engine.claim import Claim
from conversations.llm.request import Json
from conversations.marking import live
from conversations.marking.walk import ANSWER_FIELDS, Marker
from conversations.models import ToolCall, Trace
from conversations.sources import mentions

logger = logging.getLogger(__name__)
# These wait for the database's threads and for helper processes, so they are neither.
_threads = ThreadPoolExecutor(16, thread_name_prefix="marking")


async def mark_calls(claim: Claim, calls: list[ToolCall]) -> None:
    """Before they are saved, so that whoever is asked to approve one sees its marks."""
    if any(mentions.may_be_in_data(call.arguments) for call in calls):
        await _mark(replace(claim.trace, calls=[*claim.trace.calls, *calls]), calls, is_answered=False)


async def answer_fields(claim: Claim) -> Json:
    """What to save on the turn."""
    trace = replace(claim.trace, turn=copy.copy(claim.trace.turn))
    await _mark(trace, [], is_answered=True)
    return {name: getattr(trace.turn, name) for name in ANSWER_FIELDS}


async def _mark(trace: Trace, calls: list[ToolCall], is_answered: bool) -> None:
    loop = asyncio.get_running_loop()

    def fetch(read: Callable[[], Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(database.run_with_retries(read), loop).result()

    try:
        await loop.run_in_executor(_threads, live.mark, trace, calls, is_answered, Marker(fetch))
    except Exception:
        logger.exception("Turn %s could not be marked", trace.turn.pk)
