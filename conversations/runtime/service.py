"""The part of a server that lives on its event loop, and how views, on their threads, reach it."""

import asyncio
import contextvars
import logging
import uuid
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from typing import Any, Literal, TypeVar

from channels.layers import get_channel_layer
from django.conf import settings
from django.contrib.auth import user_logged_out
from django.contrib.auth.models import User
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from conversations import toolbox
from conversations.engine import telemetry
from conversations.engine.worker import GRACE_SECONDS, Worker
from conversations.live.broadcaster import CATCH_UP, Broadcaster
from conversations.live.outbox import WORKERS, Outbox, conversation_group, user_group
from conversations.llm.exchange import close_connections
from conversations.llm.request import Json
from conversations.models import Turn
from conversations.refusals import Refused

T = TypeVar("T")
Order = Literal["stop", "nudge", "show"]
logger = logging.getLogger(__name__)


class Service:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.outbox = Outbox()
        self.worker = Worker(telemetry.recording(Broadcaster(self.outbox)), takes_over=True)
        self._errands: set[asyncio.Task[Any]] = set()
        self._has_stopped = False
        toolbox.hub().start()
        if settings.REDIS_URL:
            self._listening = asyncio.create_task(self._take_orders(), context=contextvars.Context())

    def order(self, order: Order, turn: int) -> None:
        if turn in self.worker.runs:
            getattr(self.worker, order)(turn)
        elif settings.REDIS_URL:
            self.outbox.publish(WORKERS, {"type": order, "turn": turn})

    async def errand(self, work: Coroutine[Any, Any, T]) -> T:
        """Work that a view waits for. At an exit it gets as long as a turn's tools do."""
        self._errands.add(task := asyncio.create_task(work))
        task.add_done_callback(self._errands.discard)
        if self._has_stopped:
            task.cancel()
        return await task

    async def shut_down(self) -> None:
        turns = asyncio.create_task(self.worker.shut_down())
        await asyncio.wait([turns, *self._errands], timeout=GRACE_SECONDS)
        self._has_stopped = True
        for errand in self._errands:
            errand.cancel()
        await turns
        await asyncio.gather(self.outbox.drain(), toolbox.hub().close(), close_connections())

    async def _take_orders(self) -> None:
        layer: Any = get_channel_layer()
        while True:
            try:
                channel = await layer.new_channel()
                await layer.group_add(WORKERS, channel)
                while True:
                    message = await layer.receive(channel)
                    getattr(self.worker, message["type"])(message["turn"])
            except Exception as error:
                logger.warning("Waiting for Redis: %s", error)
                await asyncio.sleep(2)


running: Service | None = None


def start() -> Service:
    global running
    running = running or Service()
    return running


def run(turn: Turn) -> None:
    _soon(lambda service: service.worker.start(turn.pk, turn.just_created))


def order(order: Order, turn: Turn) -> None:
    """To the turn's worker, in whichever process. If this is lost, the worker finds out from the database."""
    _soon(lambda service: service.order(order, turn.pk))


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run on the event loop, which owns the connections to providers and MCP servers."""
    if running is None:
        raise RuntimeError("This needs a server: use `serve` or `runserver`.")
    future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, running.errand(work), running.loop)
    try:
        return future.result()
    except CancelledError:
        raise Refused(_("The server stopped before this had ended.")) from None


def refresh_pages(owner: int, conversation: uuid.UUID) -> None:
    _publish(conversation_group(owner, conversation), CATCH_UP)


@receiver([post_save, post_delete], sender=User)
@receiver(user_logged_out)
def recheck_sockets(instance: User | None = None, user: User | None = None, **kwargs: Any) -> None:
    """Sockets check their session every few seconds anyway. This makes it immediate."""
    if changed := instance or user:
        _publish(user_group(changed.pk), {"type": "recheck"})


def _publish(group: str, message: Json) -> None:
    _soon(lambda service: service.outbox.publish(group, message))


def _soon(action: Callable[[Service], None]) -> None:
    if running:
        running.loop.call_soon_threadsafe(action, running, context=contextvars.Context())
