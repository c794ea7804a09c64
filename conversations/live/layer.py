import asyncio
from contextlib import suppress
from typing import Any

from channels.layers import InMemoryChannelLayer


class LocalLayer(InMemoryChannelLayer):
    """The stock layer without its sweep of every channel, and its task and copy, per message."""

    def _clean_expired(self) -> None:
        """Consumers always drain their channels and leave their groups, so nothing goes stale."""

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        self.deliver(group, message)

    def deliver(self, group: str, message: dict[str, Any]) -> None:
        for channel in self.groups.get(group, ()):
            queue = self.channels.get(channel) or self.channels.setdefault(
                channel, asyncio.Queue(self.capacity)
            )
            with suppress(asyncio.QueueFull):  # the page sees the gap and catches up
                queue.put_nowait((0, message))

    async def receive(self, channel: str) -> dict[str, Any]:
        queue = self.channels.get(channel) or self.channels.setdefault(channel, asyncio.Queue(self.capacity))
        try:
            message: dict[str, Any] = (await queue.get())[1]
        except asyncio.CancelledError:
            del self.channels[channel]
            raise
        return message
