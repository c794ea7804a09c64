"""The event loop of users' async tools, apart from the server's.

A blocking call in one of them, or a `sys.exit()` in a task that it starts, stops the loop that it is on.
They share one loop, so that a client made at the top of a file works for every call.
"""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
logger = logging.getLogger(__name__)


def start(work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop()))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=_keep_running, args=[loop], name="async tools", daemon=True).start()
    return loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            logger.exception("A task started by an async tool tried to exit")
