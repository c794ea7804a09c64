"""All configured MCP servers, and their tools under legal, distinct names."""

import asyncio
import contextvars
import hashlib
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from tools.definition import Tool, title_from
from tools.mcp.config import ConfigError, ConfigFile, ServerConfig, read

FIRST_CONNECTION_SECONDS = 10
logger = logging.getLogger(__name__)


@dataclass
class Server:
    name: str
    config: ServerConfig | None
    state: str = "starting"
    error: str = ""
    # With the names that the server gave them. While it is down they stay listed, and their calls fail.
    tools: list[Tool] = field(default_factory=list)
    tried: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def prefix(self) -> str:
        return _legal(self.name, 24) + "_"


class Hub:
    def __init__(self, file: Path | None, taken_names: set[str]) -> None:
        self.servers: list[Server] = []
        self.problem = ""
        self.tools: dict[str, Tool] = {}
        self._taken = taken_names
        self._tasks: list[asyncio.Task[None]] = []
        self.ignored_keys: list[str] = []
        try:
            if file:
                self._add_servers(read(file))
        except ConfigError as error:
            self.problem = str(error)
            logger.error("%s", error)

    def _add_servers(self, file: ConfigFile) -> None:
        self.ignored_keys = file.ignored_keys
        if file.ignored_keys:
            logger.warning("The MCP file has keys that are ignored: %s", ", ".join(file.ignored_keys))
        for name, config in file.servers.items():
            if isinstance(config, ConfigError):
                logger.error("MCP server %s: %s", name, config)
                self.servers.append(Server(name, None, "failed", str(config)))
                continue
            if config.ignored_keys:
                logger.warning(
                    "MCP server %s has keys that are ignored: %s", name, ", ".join(config.ignored_keys)
                )
            self.servers.append(Server(name, config))

    def start(self) -> None:
        self._tasks = [
            asyncio.create_task(self._keep_connected(server, server.config), context=contextvars.Context())
            for server in self.servers
            if server.config
        ]

    async def wait_for(self, names: Collection[str] | None = None) -> None:
        """Just after a start, give the servers of these tools (or all servers) a moment to list them."""
        for_names = [s for s in self.servers if names is None or any(n.startswith(s.prefix) for n in names)]
        pending = [server for server in for_names if server.config and not server.tried.is_set()]
        if pending and self._tasks:
            with suppress(TimeoutError):
                async with asyncio.timeout(FIRST_CONNECTION_SECONDS):
                    await asyncio.gather(*(server.tried.wait() for server in pending))

    async def close(self) -> None:
        for server in self.servers:
            server.state = "closed"  # the SDK may replace a cancellation with its own error
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep_connected(self, server: Server, config: ServerConfig) -> None:
        # The SDK takes a second to import, which must not hold up the event loop.
        module = await asyncio.to_thread(import_module, "tools.mcp.connection")
        await module.Connection(server, config, self._name_tools).keep_open()

    def _name_tools(self) -> None:
        wanted = [
            (server.prefix + _legal(tool.name, 39), tool) for server in self.servers for tool in server.tools
        ]
        names = [name for name, _ in wanted]
        tools = {}
        for name, tool in wanted:
            if name in self._taken or names.count(name) > 1:
                name = f"{name[:57]}_{_digest(tool.source + tool.name)}"
            tools[name] = replace(tool, name=name, title=tool.title or title_from(tool.name))
        self.tools = tools


def _legal(name: str, length: int) -> str:
    """A changed name gets a digest of the original, so that it does not depend on its neighbours."""
    legal = re.sub(r"[^a-zA-Z0-9_-]+", "_", name)
    if legal == name and 0 < len(name) <= length and not name[0].isdigit():
        return name
    return f"{legal.lstrip('_0123456789')[: length - 7].rstrip('_') or 'mcp'}_{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
