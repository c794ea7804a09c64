"""Runs one call. Whatever the tool does, the caller gets an Outcome."""

import asyncio
import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import TypeVar

from tools import own_loop, threads
from tools.arguments import BadArguments, Json
from tools.context import Context
from tools.definition import BUILT_IN, Tool
from tools.results import Result, ToolError

T = TypeVar("T")
CHECK_SECONDS = 10


class Failure(StrEnum):
    UNKNOWN_TOOL = "unknown_tool"
    BAD_ARGUMENTS = "bad_arguments"
    NOT_ALLOWED = "not_allowed"
    TIMEOUT = "timeout"
    TOOL_ERROR = "tool_error"
    EXCEPTION = "exception"


@dataclass(frozen=True)
class Outcome:
    text: str
    failure: Failure | None = None
    traceback: str = ""
    extras: Result = field(default_factory=Result)

    @classmethod
    def of_error(cls, error: BaseException) -> "Outcome":
        if isinstance(error, BadArguments):
            return cls(f"Invalid arguments: {error}", Failure.BAD_ARGUMENTS)
        if isinstance(error, threads.Stuck):
            return cls(str(error), Failure.NOT_ALLOWED)
        if isinstance(error, ToolError):
            return cls(str(error), Failure.TOOL_ERROR)
        lines = traceback.format_exception(error)
        return cls(f"{type(error).__name__}: {error}", Failure.EXCEPTION, "".join(lines))


@dataclass(frozen=True)
class Executor:
    default_timeout: float
    # Called at the end of each thread, to close what a tool has left open there.
    after_thread: Callable[[], None] = lambda: None

    async def check(self, tool: Tool, raw: str) -> Outcome | None:
        """The failure that these arguments would end in before the tool is called, if any."""
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                await self._bind(tool, raw)
        except TimeoutError:
            message = f"Not run: the arguments could not be checked within {CHECK_SECONDS} s."
            return Outcome(message, Failure.NOT_ALLOWED)
        except Exception as error:
            return Outcome.of_error(error)
        return None

    async def run(self, tool: Tool, raw: str, context: Context) -> Outcome:
        seconds = tool.timeout or self.default_timeout
        running = asyncio.create_task(self._call(tool, raw, context))
        try:
            # Unlike wait_for, this returns on time even if the tool ignores its cancellation.
            await asyncio.wait([running], timeout=seconds)
            if running.done() and not running.cancelled():
                return running.result()
        finally:
            running.cancel()
        message = f"No result after {seconds:g} s. The tool may still be running; its outcome is unknown."
        return Outcome(message, Failure.TIMEOUT)

    async def _call(self, tool: Tool, raw: str, context: Context) -> Outcome:
        try:
            arguments = await self._bind(tool, raw)
            if tool.context_parameter:
                arguments[tool.context_parameter] = context
            if not inspect.iscoroutinefunction(tool.function):
                return await self._in_thread(tool, partial(_call_plain, tool, arguments))
            if tool.source == BUILT_IN or tool.needs_callers_loop:
                return await _call_async(tool, arguments)
            return await own_loop.run(_call_async(tool, arguments))
        except Exception as error:
            return Outcome.of_error(error)

    async def _bind(self, tool: Tool, raw: str) -> Json:
        """Anyone else's schema or validators may take any time, so they get a thread."""
        if tool.source == BUILT_IN:
            return tool.bind(raw)
        return await self._in_thread(tool, partial(_bind_or_raise, tool, raw))

    async def _in_thread(self, tool: Tool, function: Callable[[], T]) -> T:
        def work() -> T:
            try:
                return function()
            finally:
                self.after_thread()

        return await threads.run(tool.name, work)


def _bind_or_raise(tool: Tool, raw: str) -> Json:
    try:
        return tool.bind(raw)
    except (SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError("a validator tried to exit") from error


def _call_plain(tool: Tool, arguments: Json) -> Outcome:
    try:
        return _success(tool.function(**arguments))
    except BaseException as error:  # sys.exit() in a tool must not end the server
        return Outcome.of_error(error)


async def _call_async(tool: Tool, arguments: Json) -> Outcome:
    try:
        return _success(await tool.function(**arguments))
    except BaseException as error:
        return Outcome.of_error(error)


def _success(returned: object) -> Outcome:
    result = Result.of(returned)
    return Outcome(result.text, extras=result)
