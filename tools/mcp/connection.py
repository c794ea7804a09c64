"""One MCP server's connection. The SDK must be entered and left by the same task, so one task owns it."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any, TextIO

import httpx2
import mcp
from mcp import types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from tools import Context, Result, ToolError, schemas
from tools.arguments import BadArguments, Json, Validator, schema_validator
from tools.definition import Tool
from tools.mcp.config import ServerConfig
from tools.mcp.content import result_of
from tools.mcp.error_output import ErrorOutput
from tools.mcp.hub import Server

# A first start through npx or uvx downloads the server.
CONNECT_SECONDS = 90
CHECK_SECONDS = 10
MAX_RETRY_SECONDS = 30
logger = logging.getLogger(__name__)


class Connection:
    def __init__(self, server: Server, config: ServerConfig, on_tools: Callable[[], None]) -> None:
        self.server = server
        self.config = config
        self.on_tools = on_tools
        self.client: mcp.Client | None = None
        self._check_now = asyncio.Event()
        self._listed: list[types.Tool] = []

    async def keep_open(self) -> None:
        delay = 0.5
        while True:
            with ErrorOutput() as stderr:
                try:
                    await self._serve(stderr.file)
                except Exception as error:
                    if self.server.state == "closed":
                        return
                    delay = 0.5 if self.client else min(delay * 2, MAX_RETRY_SECONDS)
                    self.client = None
                    self._report(error, await stderr.last_words())
                finally:
                    self.client = None
            await asyncio.sleep(delay)

    async def _serve(self, stderr: TextIO) -> None:
        async with asyncio.timeout(CONNECT_SECONDS) as deadline, AsyncExitStack() as stack:
            transport = await self._transport(stack, stderr)
            # The SDK would check results against their schemas on the event loop, for however long it took.
            client = await stack.enter_async_context(
                mcp.Client(transport, cache=None, validate_tool_results=False)
            )
            await self._list_tools(client)
            deadline.reschedule(None)
            self.client = client
            self.server.state = "connected"
            self.server.error = ""
            self.server.tried.set()
            while True:  # listing again finds both a changed list and a dead server
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._check_now.wait(), CHECK_SECONDS)
                self._check_now.clear()
                with suppress(TimeoutError):  # it may only be busy with a long call
                    await asyncio.wait_for(self._list_tools(client), CHECK_SECONDS)

    async def _transport(self, stack: AsyncExitStack, stderr: TextIO) -> Any:
        config = self.config
        if config.command:
            command = mcp.StdioServerParameters(
                command=config.command, args=config.args, env=config.env, cwd=config.cwd
            )
            return stdio_client(command, errlog=stderr)
        http = httpx2.AsyncClient(headers=config.headers, timeout=httpx2.Timeout(None, connect=10))
        await stack.enter_async_context(http)
        return streamable_http_client(config.url, http_client=http, max_sse_event_size=50_000_000)

    async def _list_tools(self, client: mcp.Client) -> None:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        if listed != self._listed:
            self._listed = listed
            self.server.tools = [self._tool(each) for each in listed]
            self.on_tools()

    def _tool(self, listed: types.Tool) -> Tool:
        async def call(mcp_context: Context, **arguments: object) -> Result:
            return await self._call(listed.name, arguments, mcp_context)

        is_trusted = listed.name in self.config.auto_approve
        hints = listed.annotations or types.ToolAnnotations()
        return Tool(
            name=listed.name,
            description=(listed.description or listed.title or "").strip(),
            parameters=schemas.portable(listed.input_schema),
            function=call,
            validate=_lenient_validator(listed.input_schema),
            context_parameter="mcp_context",
            timeout=self.config.timeout,
            needs_approval=not is_trusted,
            # A server's hints about a tool are believed only if the admin lets that tool run unasked.
            idempotent=is_trusted and bool(hints.read_only_hint or hints.idempotent_hint),
            source=f"MCP: {self.server.name}",
            restricted=True,
            needs_callers_loop=True,
        )

    async def _call(self, name: str, arguments: Json, context: Context) -> Result:
        async def progress(progress: float, total: float | None, message: str | None) -> None:
            counted = f"{progress:g} / {total:g}" if total else f"{progress:g}"
            context.progress(self.config.secrets.clear_error(message) if message else counted)

        if self.client is None:
            raise ToolError(f"The MCP server {self.server.name} is not connected. The call did not run.")
        try:
            reply = await self.client.call_tool(name, arguments, progress_callback=progress)
        except Exception as error:
            self._check_now.set()
            raise ToolError(f"The MCP server {self.server.name} failed: {self._describe(error)}") from None
        result = result_of(reply)
        if reply.is_error:
            raise ToolError(self.config.secrets.clear_error(result.text) or "The tool reported an error.")
        # Many servers report a failure as an ordinary result.
        return replace(result, value=self.config.secrets.clear_result(result.text))

    def _report(self, error: Exception, stderr: str) -> None:
        last_words = self.config.secrets.clear_error(stderr)[-500:].strip()
        message = f"{self._describe(error)}\n{last_words}".strip()
        if message != self.server.error:
            logger.warning("MCP server %s: %s", self.server.name, message)
        self.server.state = "failed"
        self.server.error = message
        self.server.tried.set()

    def _describe(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"No answer within {CONNECT_SECONDS} s."
        return self.config.secrets.clear_error(str(error) or type(error).__name__)


def _lenient_validator(schema: Json) -> Validator:
    def validate(arguments: Json) -> Json:
        try:
            schema_validator(schema)(arguments)
        except BadArguments:
            raise
        except Exception:
            logger.debug("A schema is broken, so its server does the checking.")
        return arguments

    return validate
