"""Once text flows, streams are read together on a tick, which costs far less than token by token."""

import asyncio

INTERVAL = 0.05
# With many streams the tick slows down, to at most this, which leaves time for starting new turns.
BUSY_INTERVAL = 0.11
SECONDS_PER_STREAM = 0.0009

_waiting: dict[asyncio.AbstractEventLoop, list[asyncio.Future[None]]] = {}
_last_count = 0


async def next_tick() -> None:
    loop = asyncio.get_running_loop()
    if loop not in _waiting:
        _waiting[loop] = []
        loop.call_later(INTERVAL, _tick, loop)
    future = loop.create_future()
    _waiting[loop].append(future)
    await future


def stream_count() -> int:
    return _last_count


def _tick(loop: asyncio.AbstractEventLoop) -> None:
    global _last_count
    futures = _waiting.pop(loop)
    _last_count = len(futures)
    if futures:
        _waiting[loop] = []
        loop.call_later(min(max(INTERVAL, len(futures) * SECONDS_PER_STREAM), BUSY_INTERVAL), _tick, loop)
    for future in futures:
        if not future.done():
            future.set_result(None)
