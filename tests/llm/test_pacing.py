import asyncio
import threading
from contextlib import aclosing

from conversations.llm import client
from conversations.llm.request import Endpoint
from tests.support.provider import says


def test_a_flowing_stream_is_not_read_between_ticks(provider, monkeypatch):
    """This reaches a private part of the SDK. If it fails, the SDK has moved its socket."""
    paused = threading.Event()
    pause = asyncio.selector_events._SelectorSocketTransport.pause_reading

    def note_and_pause(transport):
        paused.set()
        pause(transport)

    async def read():
        body = {"messages": [{"role": "user", "content": "Hi"}]}
        batches = client.stream(Endpoint(provider.url, "chat"), "/chat/completions", body, lambda: True)
        async with aclosing(batches):
            events = [event async for batch in batches for event in batch]
        await client.close()
        return events

    monkeypatch.setattr(asyncio.selector_events._SelectorSocketTransport, "pause_reading", note_and_pause)
    provider.will(says("One", 0.2, "Two"))
    assert "Two" in str(asyncio.run(read())) and paused.is_set()
