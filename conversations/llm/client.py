"""HTTP to providers, through the openai SDK.

The SDK takes half a second to import, so only code that is about to send imports this module.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, cast

import httpx2
import openai

from conversations.llm.errors import Cause, ProviderError
from conversations.llm.pacing import next_tick
from conversations.llm.request import Endpoint, Json
from conversations.llm.sse import EventReader

# A read this large means that more is waiting, so reading goes on without a pause.
BACKLOG_BYTES = 8000
MAX_REPLY_BYTES = 200_000_000
_pools: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}


async def stream(
    endpoint: Endpoint, path: str, body: Json, is_flowing: Callable[[], bool]
) -> AsyncGenerator[list[Json], None]:
    """Yield the events of each network read together."""
    with _translated_errors(endpoint):
        opened = await _sdk(endpoint, asyncio.get_running_loop()).post(
            path, body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
        )
    reader = EventReader()
    try:
        async for chunk in opened.response.aiter_bytes():
            if opened.response.num_bytes_downloaded > MAX_REPLY_BYTES:
                raise ProviderError(Cause.BROKEN, "The reply is larger than 200 MB.")
            if events := reader.feed(chunk):
                yield events
            if len(chunk) < BACKLOG_BYTES and is_flowing():
                await _pause_until_next_tick(opened.response)
        yield reader.close()
    except (httpx2.HTTPError, OSError) as error:
        raise ProviderError(Cause.CUT, str(error) or type(error).__name__) from error
    finally:
        await opened.close()


async def _pause_until_next_tick(response: Any) -> None:
    """Tokens wait in the kernel, where each would otherwise wake the event loop.

    With 150 streams, a turn costs 19% more CPU without this. The SDK has no public way to its socket, so
    pyproject.toml bounds its version, and tests/llm/test_pacing.py fails if this way closes.
    """
    transport = None
    with suppress(AttributeError):  # a reply that has wholly arrived has no connection any more
        transport = response.stream._stream._aiohttp_response.connection.transport
        transport.pause_reading()
    try:
        await next_tick()
    finally:
        if transport:
            transport.resume_reading()


async def list_models(endpoint: Endpoint) -> list[str]:
    with _translated_errors(endpoint):
        sdk = _sdk(endpoint, asyncio.get_running_loop())
        listing = cast(Any, await sdk.get("/models", cast_to=object, options={"timeout": 15}))
    try:
        models = listing if isinstance(listing, list) else listing["data"]
        return sorted(str(model["id"]).removeprefix("models/") for model in models)
    except (KeyError, TypeError):
        raise ProviderError(Cause.NOT_FOUND, "The reply is not a list of models.") from None


async def close() -> None:
    if pool := _pools.pop(asyncio.get_running_loop(), None):
        await pool.aclose()
        _sdk.cache_clear()


class Sdk(openai.AsyncOpenAI):
    endpoint_headers: dict[str, str]

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The SDK's own include OPENAI_ORG_ID and others from the environment, whichever host it calls."""
        usual = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }
        return {**usual, **self.endpoint_headers}


@lru_cache(maxsize=64)
def _sdk(endpoint: Endpoint, loop: asyncio.AbstractEventLoop) -> Sdk:
    if loop not in _pools:
        _pools[loop] = openai.DefaultAioHttpClient()
    sdk = Sdk(
        base_url=endpoint.base_url,
        api_key=endpoint.key or "no-key",  # without one, the SDK would send OPENAI_API_KEY to this host
        http_client=_pools[loop],
        max_retries=0,  # the engine retries, so that people see each attempt
        timeout=httpx2.Timeout(None, connect=15),
    )
    sdk.endpoint_headers = dict(endpoint.headers)
    return sdk


@contextmanager
def _translated_errors(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        wait = error.response.headers.get("retry-after", "")
        seconds = float(wait) if wait.replace(".", "", 1).isdecimal() else None
        raise ProviderError.from_body(error.body, error.status_code, seconds) from None
    except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise ProviderError(Cause.UNREACHABLE, str(error.__cause__ or error) or "No connection.") from None
