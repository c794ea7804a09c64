"""Publishes to the channel layer in order, without making the engine wait for it."""

import asyncio
import contextvars
import logging
import uuid
from contextlib import suppress
from typing import Any

from channels.layers import get_channel_layer

from conversations.live.layer import LocalLayer
from conversations.llm.request import Json

logger = logging.getLogger(__name__)


def conversation_group(owner: int, conversation: uuid.UUID) -> str:
    """A socket may open before its conversation exists. The owner's id keeps it from hearing another's."""
    return f"conversation.{owner}.{conversation.hex}"


def user_group(user: int) -> str:
    return f"user.{user}"


class Outbox:
    def __init__(self) -> None:
        self._queue: asyncio.Queue[tuple[str, Json]] = asyncio.Queue(10_000)
        self._layer: Any = get_channel_layer()
        self._task = asyncio.create_task(self._deliver(), context=contextvars.Context())

    def publish(self, group: str, message: Json) -> None:
        if isinstance(self._layer, LocalLayer):
            self._layer.deliver(group, message)
            return
        with suppress(asyncio.QueueFull):  # pages catch up from the database
            self._queue.put_nowait((group, message))

    def refresh_pages(self, owner: int, conversation: uuid.UUID) -> None:
        """An empty frame makes a page fetch the saved state."""
        self.send_frame(conversation_group(owner, conversation), "{}\n")

    def recheck_sockets(self, user: int) -> None:
        self.publish(user_group(user), {"type": "recheck"})

    def send_frame(self, group: str, text: str) -> None:
        self.publish(group, {"type": "frame", "text": text})

    async def drain(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._queue.join(), 1)

    async def _deliver(self) -> None:
        failing = False
        while True:
            group, message = await self._queue.get()
            try:
                async with asyncio.timeout(2):
                    await self._layer.group_send(group, message)
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("Live updates are paused, and pages will poll: %s", error)
                failing = True
            self._queue.task_done()
