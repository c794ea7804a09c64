"""Runs the views, which are short and synchronous, on a fixed pool of threads.

The pool keeps its database connections, where Django's ASGI handler starts a thread and a connection per
request, and changes thread twice per middleware.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from a2wsgi.wsgi import WSGIResponder

pool = ThreadPoolExecutor(12, thread_name_prefix="view")


class Responder(WSGIResponder):
    """Sends past the stock queue, on which a thread would wait for ever once its reader had gone."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self.deliver = send
        with suppress(ConnectionAbortedError):
            await super().__call__(scope, receive, send)

    def send(self, message: Any) -> None:
        if message["type"] == "http.response.body" and not message.get("more_body"):
            super().send(message)  # the loop alone waits for a slow reader to take the rest
        else:
            asyncio.run_coroutine_threadsafe(self.deliver(message), self.loop).result()


def as_asgi(views: Any) -> Callable[[Any, Any, Any], Awaitable[None]]:
    return lambda scope, receive, send: Responder(views, pool, 1)(scope, receive, send)
