"""The three ways to an MCP server: its standard input, streamable HTTP, and the older SSE."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TextIO
from urllib.parse import urlsplit

import anyio
import httpx2
import mcp
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from tools import proxies
from tools.mcp.config import ServerConfig

MAX_EVENT_BYTES = 50_000_000
# What one HTTP transport gets from a server of the other.
WRONG_TRANSPORT = (400, 404, 405, 406)
NEEDS_CREDENTIALS = (
    'The server wants credentials. Give a valid token in "headers"; OAuth sign-in is not supported.'
)
ADVICE = {
    401: NEEDS_CREDENTIALS,
    403: "The server, or one in front of it, denied access.",
    404: "Check the address, which often ends in /mcp or /sse.",
    405: "Check the address, which often ends in /mcp or /sse.",
    429: "The server is limiting requests.",
}


def to_try(config: ServerConfig) -> list[tuple[str, str]]:
    """Transports, each with the SDK's mode. Files often name no transport, or the wrong one.

    The handshake comes first, because the probe that replaces it crashes servers on older SDKs.
    """
    if config.command:
        return [("stdio", "legacy"), ("stdio", "auto")]
    http = [("http", "legacy"), ("http", "auto")]
    sse = [("sse", "legacy")]
    looks_older = urlsplit(config.url).path.rstrip("/").endswith("/sse")
    return sse + http if config.type == "sse" or (looks_older and not config.type) else http + sse


class Transport:
    """One attempt, with what the SDK does not tell: an error's HTTP status, and that the server has gone."""

    def __init__(self, kind: str, config: ServerConfig, stderr: TextIO, on_close: asyncio.Event) -> None:
        self.kind = kind
        self.config = config
        self.is_closed = False
        self.refused_with: int | None = None
        self._stderr = stderr
        self._on_close = on_close

    @property
    def refusal(self) -> str:
        if self.refused_with is None:
            return ""
        status = f"HTTP {self.refused_with} {httpx2.codes.get_reason_phrase(self.refused_with)}"
        return f"{status}. {ADVICE.get(self.refused_with, '')}".strip()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            incoming, outgoing = await stack.enter_async_context(await self._streams(stack))
            sender, passed_on = anyio.create_memory_object_stream[Any]()
            passing = asyncio.create_task(self._pass_on(incoming, sender))
            stack.callback(passing.cancel)
            yield passed_on, outgoing

    async def _pass_on(self, incoming: Any, sender: Any) -> None:
        with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in incoming:
                await sender.send(message)
        self.is_closed = True
        self._on_close.set()

    async def _streams(self, stack: AsyncExitStack) -> Any:
        config = self.config
        if self.kind == "stdio":
            command = mcp.StdioServerParameters(
                command=config.command, args=config.args, env=config.env, cwd=config.cwd
            )
            return stdio_client(command, errlog=self._stderr)
        options = await asyncio.to_thread(proxies.client_options, proxies.proxy_for(config.url))
        http = httpx2.AsyncClient(
            headers=config.headers,
            timeout=httpx2.Timeout(None, connect=10),
            event_hooks={"response": [self._note_status]},
            **options,
        )
        if self.kind == "sse":
            return sse_client(
                config.url,
                httpx_client_factory=lambda headers=None, timeout=None, auth=None: http,
                max_sse_event_size=MAX_EVENT_BYTES,
            )
        await stack.enter_async_context(http)
        return streamable_http_client(
            config.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES, keep_open_on_network_error=True
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        # On streamable HTTP, a server may refuse the GET for its notifications, and the DELETE.
        if response.is_error and (self.kind == "sse" or response.request.method == "POST"):
            self.refused_with = response.status_code
