"""The ORM from the event loop, on threads that no tool or view can occupy."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

P = ParamSpec("P")
T = TypeVar("T")
UNAVAILABLE = (OperationalError, InterfaceError)

logger = logging.getLogger(__name__)
_threads = ThreadPoolExecutor(4, thread_name_prefix="database")


def _call(function: Callable[[], T]) -> T:
    try:
        return function()
    except UNAVAILABLE:
        connection.close()
        raise


def run_from_a_thread(function: Callable[[], T]) -> T:
    """So that other threads need no connections of their own."""
    return _threads.submit(_call, function).result()


async def run(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    running = asyncio.get_running_loop().run_in_executor(_threads, _call, partial(function, *args, **kwargs))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        # Whatever follows the cancellation must see this write, not race it.
        await asyncio.gather(running, return_exceptions=True)
        raise


async def run_with_retries(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Retries while the database is locked, full or down, so that a finished tool's result is not lost."""
    delay = 0.05
    while True:
        try:
            return await run(function, *args, **kwargs)
        except UNAVAILABLE as error:
            logger.warning("Waiting for the database: %s", str(error).partition("\n")[0])
        await asyncio.sleep(delay)
        delay = min(delay * 4, 2)
