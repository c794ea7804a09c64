"""Runs a pure function in another process, under limits of time and memory.

A regular expression holds the interpreter's lock while it backtracks. No thread can run beside it,
and nothing but the end of its process can stop it.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"

MAX_BYTES = 200_000_000
# A caller that waits holds a thread that other pages need, so only this many may wait with a time limit.
MAX_WAITING = 4


class TookTooLong(Exception):
    """Or too much memory: either ends the helper."""


class AllBusy(Exception):
    pass


class Helpers:
    """Processes start on first use, and end when ours does, as their input closes."""

    def __init__(self, count: int, seconds: float, max_bytes: int = MAX_BYTES) -> None:
        self.seconds = seconds
        self.max_bytes = max_bytes
        self._slots = threading.Semaphore(count)
        self._places_in_line = threading.Semaphore(MAX_WAITING)
        self._idle: list[subprocess.Popen[bytes]] = []

    def run(self, function: Callable[..., T], *arguments: object, wait: float | None = None) -> T:
        """Blocks, so it is not for an event loop. `wait` limits the seconds spent waiting for a helper."""
        if wait is None:
            self._slots.acquire()
        elif not (self._slots.acquire(blocking=False) or self._wait_in_line(wait)):
            raise AllBusy
        try:
            result, error = self._exchange((function, arguments, self.seconds))
        finally:
            self._slots.release()
        if error:
            raise error
        value: T = result
        return value

    def _wait_in_line(self, seconds: float) -> bool:
        if not self._places_in_line.acquire(blocking=False):
            return False
        try:
            return self._slots.acquire(timeout=seconds)
        finally:
            self._places_in_line.release()

    def _exchange(self, job: object) -> Any:
        process = self._take()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps(job))
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            process.communicate()
            raise TookTooLong from None
        self._idle.append(process)
        return reply

    def _take(self) -> subprocess.Popen[bytes]:
        with suppress(IndexError):
            while True:
                process = self._idle.pop()
                if process.poll() is None:
                    return process
        command = [sys.executable, "-c", PROGRAM, str(self.max_bytes), *sys.path]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def serve(max_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in the server's terminal reaches this process too
    _limit_memory(max_bytes)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments, seconds = pickle.load(sys.stdin.buffer)
            # This watchdog needs no lock, and also works once the server has been killed.
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            reply: tuple[object, Exception | None]
            try:
                reply = (function(*arguments), None)
            except MemoryError:
                return
            except Exception as error:
                reply = (None, RuntimeError(f"{type(error).__name__}: {error}"))
            faulthandler.cancel_dump_traceback_later()
            sys.stdout.buffer.write(pickle.dumps(reply))
            sys.stdout.buffer.flush()


def _limit_memory(max_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))
