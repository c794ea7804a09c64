"""A thread for each call of a plain function, and limits on how many there are.

A thread cannot be killed, and one that hangs keeps its files and its database connection open.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
MAX_THREADS = 200
MAX_THREADS_PER_TOOL = 50
# With this many calls still running after their timeout or a Stop, a tool is taken to be stuck.
MAX_ABANDONED_PER_TOOL = 20

_lock = threading.Lock()
_tool_of: dict[object, str] = {}
_abandoned: set[object] = set()


class Stuck(Exception):
    pass


async def run(tool: str, function: Callable[[], T]) -> T:
    """Waits for room first. The thread is a daemon, so that it cannot hold up the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
        finally:
            _release(future)

    while not _reserve(future, tool):
        await asyncio.sleep(0.05)
    try:
        threading.Thread(target=work, name=f"tool {tool}", daemon=True).start()
    except RuntimeError:
        _release(future)
        raise
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        _abandon(future)
        raise


def _reserve(call: object, tool: str) -> bool:
    with _lock:
        stuck = Counter(_tool_of[each] for each in _abandoned)[tool]
        if stuck >= MAX_ABANDONED_PER_TOOL:
            raise Stuck(f"Not run: {stuck} earlier calls of {tool} are hanging. It runs again when they end.")
        if len(_tool_of) >= MAX_THREADS or Counter(_tool_of.values())[tool] >= MAX_THREADS_PER_TOOL:
            return False
        _tool_of[call] = tool
        return True


def _abandon(call: object) -> None:
    with _lock:
        if call in _tool_of:
            _abandoned.add(call)


def _release(call: object) -> None:
    with _lock:
        del _tool_of[call]
        _abandoned.discard(call)
