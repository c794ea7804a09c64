"""Runs turns in a command's own process, through the same engine as a server."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from conversations import toolbox
from conversations.engine import telemetry
from conversations.engine.events import Listener
from conversations.engine.worker import Worker
from conversations.llm.exchange import close_connections
from conversations.models import Trace, Turn


@dataclass
class Foreground:
    runner: asyncio.Runner
    worker: Worker

    def wait_for_mcp_servers(self) -> None:
        self.runner.run(_connect())

    def run(self, turn: Turn) -> Trace:
        """Until it ends or waits for approval. Ctrl-C stops it."""
        try:
            self.runner.run(self._run(turn.pk))
        except KeyboardInterrupt:
            self.runner.run(self._run(turn.pk, stop=True))
        return Trace.load([Turn.objects.get(pk=turn.pk)])[0]

    async def _run(self, pk: int, stop: bool = False) -> None:
        (self.worker.stop if stop else self.worker.start)(pk)
        if self.worker.tasks:
            await asyncio.wait(self.worker.tasks.values())


@contextmanager
def foreground(listener: Listener) -> Iterator[Foreground]:
    async def begin() -> Worker:
        return Worker(telemetry.recording(listener), takes_over=False)

    async def end() -> None:
        await asyncio.gather(worker.shut_down(), toolbox.hub().close(), close_connections())

    with asyncio.Runner() as runner:
        worker = runner.run(begin())
        try:
            yield Foreground(runner, worker)
        finally:
            runner.run(end())


async def _connect() -> None:
    toolbox.hub().start()
    await toolbox.hub().wait_for()
