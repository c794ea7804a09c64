"""Runs the views, which are synchronous, on pools of threads.

Django's ASGI handler would start a thread and a database connection for each request, and change thread
twice per middleware. Slow views have pools of their own, and no client can fill a pool by itself.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from a2wsgi.wsgi import WSGIResponder
from django.conf import settings
from django.db import connection
from django.http import parse_cookie
from django.urls import Resolver404, resolve

from conversations.web.thread_pools import thread_pool_of


class Pool:
    def __init__(self, name: str, threads: int, per_client: int, keeps_connections: bool = False) -> None:
        self.threads = ThreadPoolExecutor(threads, thread_name_prefix=f"{name} view")
        self.per_client = per_client
        self.keeps_connections = keeps_connections
        self._places: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    async def serve(self, views: Any, scope: Any, receive: Any, send: Any) -> None:
        places = self._places.setdefault(_client_of(scope), asyncio.Semaphore(self.per_client))
        async with places:  # held until the response has gone out, so that unread ones cannot pile up
            await Responder(views, self)(scope, receive, send)


class ComputingPool(Pool):
    """While one of its views runs, threads take turns faster.

    A send gives up the interpreter some 200 times. At the usual 5 ms to get it back, a first token beside
    an export took 0.9 s. Switching faster at all times would cost 1 to 4% of a turn's CPU.
    """

    usual_interval = sys.getswitchinterval()
    requests = 0

    async def serve(self, views: Any, scope: Any, receive: Any, send: Any) -> None:
        self.requests += 1
        sys.setswitchinterval(0.001)
        try:
            await super().serve(views, scope, receive, send)
        finally:
            self.requests -= 1
            if not self.requests:
                sys.setswitchinterval(self.usual_interval)


POOLS = {
    # Six is as many connections as a browser opens to one host.
    "quick": Pool("quick", threads=16, per_client=6, keeps_connections=True),
    "urgent": Pool("urgent", threads=1, per_client=6, keeps_connections=True),
    "waiting": Pool("waiting", threads=24, per_client=12),
    # Each of these that runs slows every other thread, as they share the interpreter.
    "computing": ComputingPool("computing", threads=2, per_client=1),
}


def shut_down() -> None:
    for pool in POOLS.values():
        pool.threads.shutdown()


class Responder(WSGIResponder):
    """Sends past the stock queue, on which a thread would wait for ever once its reader had gone.

    It saves no time. a2wsgi does not document this class, so pyproject.toml bounds its version, and
    tests/server/test_downloads.py shows the fault.
    """

    def __init__(self, views: Any, pool: Pool) -> None:
        super().__init__(views, pool.threads, 1)
        self.pool = pool

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self.deliver = send
        with suppress(ConnectionAbortedError):
            await super().__call__(scope, receive, send)

    def wsgi(self, environ: Any, start_response: Any) -> None:
        try:
            super().wsgi(environ, start_response)
        finally:
            if not self.pool.keeps_connections:
                connection.close()

    def send(self, message: Any) -> None:
        if message["type"] == "http.response.body" and not message.get("more_body"):
            super().send(message)  # the loop alone waits for a slow reader to take the rest
        else:
            asyncio.run_coroutine_threadsafe(self.deliver(message), self.loop).result()


def as_asgi(views: Any) -> Callable[[Any, Any, Any], Awaitable[None]]:
    return lambda scope, receive, send: _pool_for(scope["path"]).serve(views, scope, receive, send)


def _pool_for(path: str) -> Pool:
    if not path.startswith(settings.STATIC_URL):
        with suppress(Resolver404):
            return POOLS[thread_pool_of(resolve(path).func)]
    return POOLS["quick"]


def _client_of(scope: Any) -> object:
    """Its session, or else its address. Neither is checked yet: this only decides who waits."""
    headers = dict(scope["headers"])
    cookies = parse_cookie(headers.get(b"cookie", b"").decode("latin1"))
    address = headers.get(b"x-forwarded-for") or (scope.get("client") or [""])[0]
    return cookies.get(settings.SESSION_COOKIE_NAME) or address
