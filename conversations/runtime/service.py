"""The part of a server that lives on its event loop: the worker, the outbox and the MCP connections."""

import asyncio
import contextvars
import logging
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from channels.layers import get_channel_layer
from django.conf import settings
from django.utils.translation import gettext as _

from conversations import toolbox
from conversations.engine import telemetry
from conversations.engine.worker import GRACE_SECONDS, Worker
from conversations.live.broadcaster import Broadcaster
from conversations.live.outbox import Outbox
from conversations.llm.exchange import close_connections
from conversations.refusals import Refused
from conversations.runtime import wake
from conversations.runtime.orders import Order

T = TypeVar("T")
WORKERS_GROUP = "workers"
logger = logging.getLogger(__name__)


class Service:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.outbox = Outbox()
        self.worker = Worker(telemetry.recording(Broadcaster(self.outbox)), takes_over=True)
        self._views_tasks: set[asyncio.Task[Any]] = set()
        self._has_stopped = False
        toolbox.hub().start()
        if settings.REDIS_URL:
            self._listening = asyncio.create_task(self._listen_for_orders(), context=contextvars.Context())

    def send_order(self, order: Order, turn: int) -> None:
        if turn in self.worker.claims:
            self._carry_out(order, turn)
        elif settings.REDIS_URL:
            self.outbox.publish(WORKERS_GROUP, {"type": order.value, "turn": turn})

    async def run_for_view(self, work: Coroutine[Any, Any, T]) -> T:
        """When the server exits, this work gets as long as a turn's tools do."""
        task = asyncio.create_task(work)
        self._views_tasks.add(task)
        task.add_done_callback(self._views_tasks.discard)
        if self._has_stopped:
            task.cancel()
        return await task

    async def shut_down(self) -> None:
        turns = asyncio.create_task(self.worker.shut_down())
        await asyncio.wait([turns, *self._views_tasks], timeout=GRACE_SECONDS)
        self._has_stopped = True
        for task in self._views_tasks:
            task.cancel()
        await turns
        await asyncio.gather(self.outbox.drain(), toolbox.hub().close(), close_connections())

    def _carry_out(self, order: Order, turn: int) -> None:
        match order:
            case Order.STOP:
                self.worker.stop(turn)
            case Order.READ_DECISIONS:
                self.worker.read_decisions(turn)
            case Order.REDRAW:
                self.worker.redraw(turn)

    async def _listen_for_orders(self) -> None:
        layer: Any = get_channel_layer()
        while True:
            try:
                channel = await layer.new_channel()
                await layer.group_add(WORKERS_GROUP, channel)
                while True:
                    message = await layer.receive(channel)
                    self._carry_out(Order(message["type"]), message["turn"])
            except Exception as error:
                logger.warning("Waiting for Redis: %s", error)
                await asyncio.sleep(2)


def start() -> Service:
    if wake.service is None:
        wake.service = Service()
    return wake.service


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """For a view: runs on the event loop, which owns the connections to providers and MCP servers."""
    if wake.service is None:
        raise RuntimeError("This needs a server: use `serve` or `runserver`.")
    on_loop = wake.service.run_for_view(work)
    # A task that inherited the request's context would outlive what that context refers to.
    future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, on_loop, wake.service.loop)
    try:
        return future.result()
    except CancelledError:
        raise Refused(_("The server stopped before this had ended.")) from None
