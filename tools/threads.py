"""A thread for each call of a plain function, and limits on how many there are.

A thread cannot be killed, and one that hangs keeps its files and its database connection open.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

T = TypeVar("T")
MAX_THREADS = 200
MAX_THREADS_PER_TOOL = 50
# With this many calls still running after their timeout, a tool is taken to be stuck.
MAX_OVERDUE_PER_TOOL = 20


class Running(NamedTuple):
    tool: str
    deadline: float


class NoThread(Exception):
    pass


_lock = threading.Lock()
_running: dict[object, Running] = {}


async def start(tool: str, function: Callable[[], T], seconds: float, wait: float) -> asyncio.Future[T]:
    """Returns once the function has begun, after up to `wait` for room. It is overdue `seconds` later."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
        finally:
            _release(future)

    give_up_at = time.monotonic() + wait
    while not _reserve(future, tool, seconds):
        if time.monotonic() > give_up_at:
            raise NoThread(f"Not run: too many other calls were running for {wait:g} s.")
        await asyncio.sleep(0.05)
    try:
        # A daemon, so that it cannot hold up the exit.
        threading.Thread(target=work, name=f"tool {tool}", daemon=True).start()
    except RuntimeError as error:
        _release(future)
        raise NoThread(f"Not run: {error}") from error
    return asyncio.wrap_future(future)


def _reserve(call: object, tool: str, seconds: float) -> bool:
    now = time.monotonic()
    with _lock:
        own = [each for each in _running.values() if each.tool == tool]
        overdue = sum(each.deadline < now for each in own)
        if overdue >= MAX_OVERDUE_PER_TOOL:
            raise NoThread(
                f"Not run: {overdue} earlier calls are hanging. The tool runs again when they end."
            )
        if len(_running) >= MAX_THREADS or len(own) >= MAX_THREADS_PER_TOOL:
            return False
        _running[call] = Running(tool, now + seconds)
        return True


def _release(call: object) -> None:
    with _lock:
        del _running[call]
