import asyncio
import os
import threading
from typing import Self

KEPT_BYTES = 20_000


class ErrorOutput:
    """A pipe for a server's stderr that keeps only the end, however much the server logs."""

    def __init__(self) -> None:
        reading, writing = os.pipe()
        self.file = os.fdopen(writing, "w")
        self._tail = b""
        self._reader = threading.Thread(target=self._drain, args=[reading], name="MCP log", daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.file.close()

    async def last_words(self) -> str:
        """Once the server has ended. A child of it may still hold the pipe, so the wait is short."""
        self.file.close()
        await asyncio.to_thread(self._reader.join, 0.5)
        return self._tail.decode(errors="replace")

    def _drain(self, reading: int) -> None:
        while chunk := os.read(reading, 2**16):
            self._tail = (self._tail + chunk)[-KEPT_BYTES:]
        os.close(reading)
