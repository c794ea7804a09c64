import asyncio
import uuid
from collections import defaultdict
from contextlib import suppress
from typing import Any

from channels.layers import BaseChannelLayer

Message = dict[str, Any]


class LocalLayer(BaseChannelLayer):
    """Groups within one process.

    Channels' in-memory layer sweeps every channel for each message, which takes a millisecond with 1,000
    of them. Our consumers always leave their groups, so nothing here goes stale.
    """

    extensions = ["groups"]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._queues: dict[str, asyncio.Queue[Message]] = {}
        self._members: defaultdict[str, set[str]] = defaultdict(set)

    async def new_channel(self, prefix: str = "specific.") -> str:
        channel = f"{prefix}{uuid.uuid4().hex}"
        self._queues[channel] = asyncio.Queue(self.capacity)
        return channel

    async def receive(self, channel: str) -> Message:
        """As in the Redis layer, cancelling this is what closes the channel."""
        try:
            return await self._queues[channel].get()
        except asyncio.CancelledError:
            del self._queues[channel]
            raise

    async def group_add(self, group: str, channel: str) -> None:
        self._members[group].add(channel)

    async def group_discard(self, group: str, channel: str) -> None:
        self._members[group].discard(channel)
        if not self._members[group]:
            del self._members[group]

    async def group_send(self, group: str, message: Message) -> None:
        self.deliver(group, message)

    def deliver(self, group: str, message: Message) -> None:
        for channel in self._members.get(group, ()):
            # A page that misses a frame sees the gap, and catches up.
            with suppress(KeyError, asyncio.QueueFull):
                self._queues[channel].put_nowait(message)
