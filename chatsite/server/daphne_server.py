"""Daphne, plus a start and a stop for the engine, and limits on what a client can make it hold.

Daphne has no public hooks for these, so this overrides its methods and reads Twisted's send buffer. Each
override names the fault that it prevents. pyproject.toml bounds both libraries, and tests/server/ fails if
either changes underneath.
"""

import asyncio
import ctypes
import gc
import platform
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from daphne.http_protocol import WebRequest
from daphne.server import Server as Daphne
from django.conf import settings
from twisted.internet import reactor as installed_reactor
from twisted.internet.defer import Deferred

from chatsite.server import view_threads
from conversations.llm.exchange import http_transport
from conversations.runtime import service
from tools.builtin import places

reactor: Any = installed_reactor
MAX_BODY_BYTES = max(settings.MAX_IMPORT_BYTES, settings.DATA_UPLOAD_MAX_MEMORY_SIZE) + 100_000
# Daphne hands a body over whole, so this many bytes of large ones are let through at a time.
MAX_HELD_BYTES = 3 * MAX_BODY_BYTES
LARGE_BODY_BYTES = 500_000
MAX_UNSENT_BYTES = 1_000_000
SOCKET_STALL_SECONDS = 3.0
DOWNLOAD_STALL_SECONDS = 60.0
LAST_REQUESTS_SECONDS = 2


class BoundedRequest(WebRequest):  # type: ignore[misc]
    """Daphne takes in a whole body before the application can refuse it."""

    received = 0
    held = 0

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # Twisted would parse every form on the event loop, and Daphne then ignores the result.
        super().__init__(*arguments, parsePOSTFormSubmission=False, **options)

    def handleContentChunk(self, data: bytes) -> None:
        self.received += len(data)
        if self.received <= MAX_BODY_BYTES:
            super().handleContentChunk(data)

    def requestReceived(self, command: bytes, path: bytes, version: bytes) -> None:
        self.method = command
        self.uri = path
        self.clientproto = version
        if self.received > MAX_BODY_BYTES:
            self.basic_error(413, b"Content Too Large", "The limit is TRACECHAT_MAX_IMPORT_BYTES.")
        elif self.server.is_leaving:
            self.basic_error(503, b"Service Unavailable", "The server is stopping.")
        elif self.received > LARGE_BODY_BYTES and self.server.held_bytes() + self.received > MAX_HELD_BYTES:
            self.basic_error(503, b"Service Unavailable", "Other uploads are being read. Try again shortly.")
        else:
            self.held = self.received
            super().requestReceived(command, path, version)

    def handle_exception(self, exception: BaseException) -> None:
        """Daphne would start a second response, fail at that, and never free a connection again."""
        if self._response_started:
            self.transport.abortConnection()  # so the reader knows that the file is not whole
        else:
            super().handle_exception(exception)


class Server(Daphne):  # type: ignore[misc]
    is_leaving = False

    def __init__(
        self, application: Any, listener: socket.socket, on_ready: Callable[[], None], has_model: bool
    ) -> None:
        # Daphne insists on an endpoint of its own, but cannot give one a longer backlog, or share it.
        super().__init__(
            application,
            ["adopted"],
            ready_callable=self._adopt,
            request_buffer_size=2**16,
            signal_handlers=threading.current_thread() is threading.main_thread(),  # not so under `runserver`
        )
        self.endpoints: list[str] = []
        self.listener = listener
        self.on_ready = on_ready
        self.has_model = has_model

    def held_bytes(self) -> int:
        return sum(
            getattr(protocol, "held", 0) for protocol in self.connections if not self._has_gone(protocol)
        )

    def _adopt(self) -> None:
        build = self.http_factory.buildProtocol

        def build_bounded(address: object) -> Any:
            protocol = build(address)
            protocol.requestFactory = BoundedRequest
            return protocol

        self.http_factory.buildProtocol = build_bounded
        self.listener.setblocking(False)
        self.port = reactor.adoptStreamPort(self.listener.fileno(), self.listener.family, self.http_factory)
        self.listener.close()
        self._starting = asyncio.get_event_loop().create_task(self._start())

    async def _start(self) -> None:
        service.start()
        self.on_ready()
        # So that the first message waits for neither the gazetteer nor the SDK to load.
        places.find("London")
        if self.has_model:
            await http_transport()
        _return_large_blocks_to_the_system()
        gc.freeze()  # full collections would otherwise walk all the imported code, and pause every stream
        gc.set_threshold(10_000)  # at the default of 700, collecting takes 6% of a busy server's time

    def kill_all_applications(self) -> Deferred[None]:
        async def shut_down() -> None:
            self.port.stopListening()
            await service.start().shut_down()
            await self._end_requests()
            for details in self.connections.values():
                if instance := details.get("application_instance"):
                    instance.cancel()

        return Deferred.fromFuture(asyncio.ensure_future(shut_down()))

    async def _end_requests(self) -> None:
        """A view's thread needs the loop in order to end, and the process waits for its threads."""
        self.is_leaving = True
        views = asyncio.create_task(asyncio.to_thread(view_threads.shut_down))
        await asyncio.wait([views], timeout=LAST_REQUESTS_SECONDS)
        for protocol in self.connections:
            self.protocol_disconnected(protocol)
        await views

    def _has_gone(self, protocol: Any) -> bool:
        return protocol not in self.connections or "disconnected" in self.connections[protocol]

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Wait for a slow reader, and drop one that has stalled. A page then reconnects and catches up."""
        transport = protocol.transport
        patience = SOCKET_STALL_SECONDS if message["type"] == "websocket.send" else DOWNLOAD_STALL_SECONDS
        give_up_at = time.monotonic() + patience
        while transport and _unsent(transport) > MAX_UNSENT_BYTES and not self._has_gone(protocol):
            if time.monotonic() > give_up_at:
                transport.abortConnection()
                return
            await asyncio.sleep(0.02)
        if message["type"] == "http.response.body" and self._has_gone(protocol):
            raise ConnectionAbortedError  # or an export would be written to its end for nobody
        await super().handle_reply(protocol, message)


def _return_large_blocks_to_the_system() -> None:
    """glibc would keep them for each thread: 64 results of 10 MB then peak at 520 MB, and not 280."""
    mmap_threshold = -3
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(mmap_threshold, 2_000_000)


def _unsent(transport: Any) -> int:
    """Without this, a reader who has stalled grows the process by all that is sent to them."""
    return int(len(transport.dataBuffer) - transport.offset + transport._tempDataLen)
