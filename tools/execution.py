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
from tools.json_values import NotJson
from tools.results import Result, ToolError

T = TypeVar("T")
CHECK_SECONDS = 10
WAIT_FOR_A_THREAD_SECONDS = 30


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
        if isinstance(error, threads.NoThread):
            return cls(str(error), Failure.NOT_ALLOWED)
        if isinstance(error, ToolError | NotJson):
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
            await self._bind(tool, raw)
        except Exception as error:
            return Outcome.of_error(error)
        return None

    async def run(self, tool: Tool, raw: str, context: Context) -> Outcome:
        """The timeout counts from the moment that the tool begins."""
        seconds = tool.timeout or self.default_timeout
        try:
            arguments = await self._bind(tool, raw)
            if tool.context_parameter:
                arguments[tool.context_parameter] = context
            running = await self._start(tool, arguments, seconds)
        except Exception as error:
            return Outcome.of_error(error)
        try:
            # Unlike wait_for, this returns on time even if the tool ignores its cancellation.
            await asyncio.wait([running], timeout=seconds)
            if running.done() and not running.cancelled():
                return running.result()
        finally:
            running.cancel()
        message = f"No result after {seconds:g} s. The tool may still be running; its outcome is unknown."
        return Outcome(message, Failure.TIMEOUT)

    async def _start(self, tool: Tool, arguments: Json, seconds: float) -> asyncio.Future[Outcome]:
        if not inspect.iscoroutinefunction(tool.function):
            return await self._start_thread(tool.name, partial(_call_plain, tool, arguments), seconds)
        if tool.source == BUILT_IN or tool.needs_callers_loop:
            return asyncio.create_task(_call_async(tool, arguments))
        return own_loop.start(_call_async(tool, arguments))

    async def _bind(self, tool: Tool, raw: str) -> Json:
        """Anyone else's schema or validators may take any time, so they get a thread."""
        if tool.source == BUILT_IN:
            return tool.bind(raw)
        binding = await self._start_thread(
            f"{tool.name} (check)", partial(_bind_or_raise, tool, raw), CHECK_SECONDS
        )
        try:
            return await asyncio.wait_for(binding, CHECK_SECONDS)
        except TimeoutError:
            raise BadArguments(f"checking them took over {CHECK_SECONDS} s") from None

    async def _start_thread(self, name: str, function: Callable[[], T], seconds: float) -> asyncio.Future[T]:
        def work() -> T:
            try:
                return function()
            finally:
                self.after_thread()

        return await threads.start(name, work, seconds, WAIT_FOR_A_THREAD_SECONDS)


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
