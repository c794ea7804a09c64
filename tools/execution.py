"""Runs one call. Whatever the tool does, the caller gets an Outcome."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from tools.arguments import BadArguments, Json
from tools.context import Context
from tools.definition import Tool
from tools.results import Result, ToolError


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
        if isinstance(error, ToolError):
            return cls(str(error), Failure.TOOL_ERROR)
        lines = traceback.format_exception(error)
        return cls(f"{type(error).__name__}: {error}", Failure.EXCEPTION, "".join(lines))


async def execute(
    tool: Tool, raw: str, context: Context, default_timeout: float, after_thread: Callable[[], None]
) -> Outcome:
    seconds = tool.timeout or default_timeout
    try:
        arguments = tool.bind(raw) | ({tool.context_parameter: context} if tool.context_parameter else {})
    except Exception as error:
        return Outcome.of_error(error)
    running: asyncio.Future[Outcome]
    if inspect.iscoroutinefunction(tool.function):
        running = asyncio.create_task(_call_async(tool, arguments))
    else:
        running = asyncio.wrap_future(_call_in_thread(tool, arguments, after_thread))
    try:
        # Unlike wait_for, this returns on time even if the tool ignores its cancellation.
        await asyncio.wait([running], timeout=seconds)
        if running.done() and not running.cancelled():
            return running.result()
    finally:
        running.cancel()
    message = f"No result after {seconds:g} s. The tool may still be running; its outcome is unknown."
    return Outcome(message, Failure.TIMEOUT)


def _success(returned: object) -> Outcome:
    result = Result.of(returned)
    return Outcome(result.text, extras=result)


async def _call_async(tool: Tool, arguments: Json) -> Outcome:
    try:
        return _success(await tool.function(**arguments))
    except BaseException as error:  # sys.exit() in a tool must not end the server
        return Outcome.of_error(error)


def _call_in_thread(tool: Tool, arguments: Json, after: Callable[[], None]) -> Future[Any]:
    """A daemon thread of its own: a pool would fill up with hung tools and block the exit."""
    future: Future[Outcome] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(_success(tool.function(**arguments)))
        except BaseException as error:
            future.set_result(Outcome.of_error(error))
        finally:
            after()

    threading.Thread(target=run, name=f"tool {tool.name}", daemon=True).start()
    return future
