"""One request and its streamed reply."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from importlib import import_module

from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
from conversations.llm.formats import FORMATS
from conversations.llm.reply import Reply
from conversations.llm.request import Endpoint, Json, Request, Transport
from conversations.llm.sse import DONE

CLIENT = "conversations.llm.client"
# How long to wait, after a reply has finished, for its token counts.
USAGE_SECONDS = 5
# How long to wait, after [DONE], for the stream to end so that its connection can be used again.
CLOSE_SECONDS = 0.2


@dataclass(frozen=True)
class Limits:
    silence: float
    chars: int = 1_000_000
    calls: int = 640
    # The silence that is allowed while the reply says that the model is thinking.
    thinking: float = 0


async def http_transport() -> Transport:
    """The first use imports the SDK, in a thread so that other streams keep flowing."""
    if not hasattr(sys.modules.get(CLIENT), "stream"):
        await asyncio.to_thread(import_module, CLIENT)
    transport: Transport = import_module(CLIENT).stream
    return transport


async def close_connections() -> None:
    if CLIENT in sys.modules:
        await import_module(CLIENT).close()


async def exchange(
    endpoint: Endpoint,
    request: Request,
    reply: Reply,
    limits: Limits,
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    """Fill in the reply. On a ProviderError, it keeps what had arrived."""
    transport = endpoint.transport or await http_transport()
    wire = FORMATS[endpoint.api]
    loop = asyncio.get_running_loop()
    reply.tool_names = [tool["name"] for tool in request.tools]
    reply.max_calls = limits.calls
    silence = limits.silence
    size = 0
    try:
        async with (
            asyncio.timeout(silence) as deadline,
            aclosing(transport(endpoint, wire.path, wire.body(request), reply.is_flowing)) as batches,
        ):
            async for events in batches:
                try:
                    _feed(reply, events)
                finally:
                    on_progress()
                size_before = size
                size = reply.size
                if size > limits.chars:
                    detail = f"The limit is {limits.chars:,} characters (TRACECHAT_MAX_REPLY_CHARS)."
                    raise ProviderError(Cause.TOO_LONG, detail)
                silence_before = silence
                silence = max(limits.silence, limits.thinking) if reply.is_thinking else limits.silence
                if reply.saw_done or reply.finish_reason:
                    deadline.reschedule(
                        loop.time() + (CLOSE_SECONDS if reply.saw_done else min(silence, USAGE_SECONDS))
                    )
                elif size != size_before or silence != silence_before:  # empty events are keep-alives too
                    deadline.reschedule(loop.time() + silence)
    except TimeoutError:
        if not (reply.finish_reason or reply.saw_done):
            setting = "THINKING" if silence > limits.silence else "SILENCE"
            detail = f"Nothing came for {silence:g} s (TRACECHAT_PROVIDER_{setting}_SECONDS)."
            raise ProviderError(Cause.SILENT, detail) from None
    except ProviderError as error:
        if not (error.cause is Cause.CUT and (reply.finish_reason or reply.saw_done)):
            raise error.without(endpoint.secrets) from None
    reply.finish()


def _feed(reply: Reply, events: list[Json]) -> None:
    for event in events:
        if event is DONE:
            reply.saw_done = True
            continue
        try:
            reply.feed(event)
        except (AttributeError, LookupError, TypeError):
            raise ProviderError(Cause.BROKEN, f"Unreadable event: {event}") from None
