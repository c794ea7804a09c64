"""One MCP server's connection. The SDK must be entered and left by the same task, so one task owns it."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import TextIO

import httpx2
import mcp
from mcp import types
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from tools import Context, Result, ToolError, schemas
from tools.arguments import BadArguments, Json, Validator, schema_validator
from tools.definition import Tool
from tools.mcp import transports
from tools.mcp.config import ServerConfig
from tools.mcp.content import result_of
from tools.mcp.error_output import ErrorOutput
from tools.mcp.hub import Server
from tools.mcp.mending import mend_replies
from tools.mcp.transports import Transport

# A first start through npx or uvx downloads the server.
CONNECT_SECONDS = 90
LIST_SECONDS = 10
# Servers announce a change to their tools. This is for those that do not.
RELIST_SECONDS = 600
MAX_RETRY_SECONDS = 30
MAX_PAGES = 100
# What the SDK says in place of an HTTP status.
VAGUE_ERRORS = ("Server returned an error response", "Not Found")
logger = logging.getLogger(__name__)


class Connection:
    def __init__(self, server: Server, config: ServerConfig, on_tools: Callable[[], None]) -> None:
        self.server = server
        self.config = config
        self.on_tools = on_tools
        self.client: mcp.Client | None = None
        self._transport: Transport | None = None
        self._check_now = asyncio.Event()
        self._has_connected = asyncio.Event()
        self._running_calls = 0
        self._listed: list[types.Tool] = []

    async def keep_open(self) -> None:
        delay = 0.5
        while self.server.state != "closed":
            with ErrorOutput() as stderr:
                try:
                    await self._serve_on_any_transport(stderr.file)
                except Exception as error:
                    if self.server.state == "closed":
                        return
                    delay = 0.5 if self.client else min(delay * 2, MAX_RETRY_SECONDS)
                    self.client = None
                    self._report(error, await stderr.last_words())
                finally:
                    self.client = None
            await asyncio.sleep(delay)

    async def _serve_on_any_transport(self, stderr: TextIO) -> None:
        refusals = []
        for kind, mode in transports.to_try(self.config):
            transport = self._transport = Transport(kind, self.config, stderr, self._check_now)
            try:
                return await self._serve(transport, mode)
            except Exception as error:
                if self.client or self.server.state == "closed" or not _is_wrong_way(error, transport):
                    raise
                refusals.append(self._describe(error))
        raise ConnectionError(refusals[0])

    async def _serve(self, transport: Transport, mode: str) -> None:
        client = mcp.Client(
            transport.open(),
            mode=mode,
            cache=None,
            validate_tool_results=False,
            middleware=[mend_replies],
            message_handler=self._on_message,
        )
        async with asyncio.timeout(CONNECT_SECONDS) as deadline, AsyncExitStack() as stack:
            await stack.enter_async_context(client)
            await self._list_tools(client)
            deadline.reschedule(None)
            stack.callback(asyncio.create_task(self._listen_for_changes(client)).cancel)
            self.client = client
            self.server.state = "connected"
            self.server.error = ""
            self.server.tried.set()
            self._has_connected.set()
            while self.server.state != "closed":
                await _wait_for(self._check_now, RELIST_SECONDS)
                self._check_now.clear()
                await self._check(client, transport)
                await asyncio.sleep(0.2)  # a server may announce changes without end

    async def _check(self, client: mcp.Client, transport: Transport) -> None:
        """Raises only if the connection is lost, so that a refused list harms no running call."""
        if transport.is_closed:
            raise ConnectionError("The server closed the connection.")
        try:
            async with asyncio.timeout(LIST_SECONDS):
                await self._list_tools(client)
        except SessionNotFoundError:
            raise
        except ConnectionClosedError:
            if not self._running_calls:
                raise
        except (MCPError, TimeoutError, ValueError) as error:
            logger.info("MCP server %s did not list its tools: %s", self.server.name, self._describe(error))

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._check_now.set()

    async def _listen_for_changes(self, client: mcp.Client) -> None:
        """From the protocol of July 2026, a server announces changes only to those who ask."""
        tools = client.server_capabilities.tools
        if tools and tools.list_changed:
            with suppress(Exception):  # an older server, or a lost connection, which the check finds
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._check_now.set()

    async def _list_tools(self, client: mcp.Client) -> None:
        found: dict[str, types.Tool] = {}
        cursor = None
        try:
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                found |= {tool.name: tool for tool in page.tools}
                if page.next_cursor in (None, "", cursor):
                    break
                cursor = page.next_cursor
        except MCPError as error:
            has_no_tools = error.code == types.METHOD_NOT_FOUND or client.server_capabilities.tools is None
            if not has_no_tools or isinstance(error, ConnectionClosedError | SessionNotFoundError):
                raise
        listed = [tool for name, tool in found.items() if name not in self.config.disabled_tools]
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
            title=listed.title or hints.title or "",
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

        self._running_calls += 1
        try:
            reply = await self._send_call(name, arguments, progress)
        except ToolError:
            raise
        except Exception as error:
            raise ToolError(f"The MCP server {self.server.name} failed: {self._describe(error)}") from None
        finally:
            self._running_calls -= 1
        return await asyncio.to_thread(self._result, reply)

    async def _send_call(self, name: str, arguments: Json, progress: ProgressFnT) -> types.CallToolResult:
        """A restarted server refuses the old session before it runs anything, so that is sent again."""
        for _ in range(2):
            if self.client is None:
                break
            try:
                return await self.client.call_tool(name, arguments, progress_callback=progress)
            except SessionNotFoundError:
                self._has_connected.clear()
                self._check_now.set()
                await _wait_for(self._has_connected, LIST_SECONDS)
            except Exception:
                self._check_now.set()
                raise
        raise ToolError(f"The MCP server {self.server.name} is not connected. The call did not run.")

    def _result(self, reply: types.CallToolResult) -> Result:
        result = result_of(reply)
        secrets = self.config.secrets
        if reply.is_error:
            raise ToolError(secrets.clear_error(result.text) or "The tool reported an error.")
        # Many servers report a failure as an ordinary result.
        return replace(
            result, value=secrets.clear_result(result.text), summary=secrets.clear_result(result.summary)
        )

    def _report(self, error: Exception, stderr: str) -> None:
        last_words = self.config.secrets.clear_error(stderr)[-500:].strip()
        message = f"{self._describe(error)}\n{last_words}".strip()
        if message != self.server.error:
            logger.warning("MCP server %s: %s", self.server.name, message)
        self.server.state = "failed"
        self.server.error = message
        self.server.tried.set()

    def _describe(self, error: BaseException) -> str:
        error = _innermost(error)
        if isinstance(error, TimeoutError):
            return f"No answer within {CONNECT_SECONDS} s."
        refusal = self._transport.refusal if self._transport else ""
        if refusal and (str(error) in VAGUE_ERRORS or isinstance(error, httpx2.HTTPStatusError)):
            return refusal
        return self.config.secrets.clear_error(str(error) or type(error).__name__)


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    """Python 3.11's own `wait_for` can swallow a cancellation."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _is_wrong_way(error: Exception, transport: Transport) -> bool:
    """Whether the server is there, but may want another transport or version."""
    if transport.refused_with:
        return transport.refused_with in transports.WRONG_TRANSPORT
    cause = _innermost(error)
    return isinstance(cause, MCPError) and not isinstance(cause, ConnectionClosedError)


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
