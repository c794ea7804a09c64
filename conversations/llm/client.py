"""HTTP to providers, through the openai SDK.

The SDK takes half a second to import, so only code that is about to send imports this module.
"""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai
from socksio import SOCKSError

from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
from conversations.llm.pacing import next_tick
from conversations.llm.request import Endpoint, Json
from conversations.llm.sse import EventReader
from tools import proxies

# A read this large means that more is waiting, so reading goes on without a pause.
BACKLOG_BYTES = 8000
MAX_REPLY_BYTES = 200_000_000
CREDENTIALS = re.compile(r"(?<=://)[^\s/]*@")
# For each event loop, a pool for each proxy and one for none.
_pools: dict[asyncio.AbstractEventLoop, dict[str | None, httpx2.AsyncClient]] = {}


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


async def get(endpoint: Endpoint, path: str, seconds: float) -> object:
    with _translated_errors(endpoint):
        sdk = _sdk(endpoint, asyncio.get_running_loop())
        return await sdk.get(path, cast_to=object, options={"timeout": seconds})


async def close() -> None:
    _sdk.cache_clear()
    for pool in _pools.pop(asyncio.get_running_loop(), {}).values():
        await pool.aclose()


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
    address, _, query = endpoint.base_url.partition("?")
    sdk = Sdk(
        base_url=address,
        default_query=dict(parse_qsl(query)),
        api_key=endpoint.key or "no-key",  # without one, the SDK would send OPENAI_API_KEY to this host
        http_client=_pool(loop, proxies.proxy_for(address)),
        max_retries=0,  # the engine retries, so that people see each attempt
        timeout=httpx2.Timeout(None, connect=15),
    )
    sdk.endpoint_headers = dict(endpoint.headers)
    return sdk


def _pool(loop: asyncio.AbstractEventLoop, proxy: str | None) -> httpx2.AsyncClient:
    pools = _pools.setdefault(loop, {})
    if proxy not in pools:
        # aiohttp costs half the CPU, but speaks no SOCKS.
        is_socks = proxy is not None and proxy.startswith("socks")
        kind = openai.DefaultAsyncHttpxClient if is_socks else openai.DefaultAioHttpClient
        pools[proxy] = kind(**proxies.client_options(proxy))
    return pools[proxy]


@contextmanager
def _translated_errors(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        host = urlsplit(endpoint.base_url).hostname or ""
        raise ProviderError.from_body(error.body, error.status_code, error.response.headers, host) from None
    except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL, SOCKSError, ValueError) as error:
        detail = str(error.__cause__ or error) or "No connection."
        if proxy := proxies.proxy_for(endpoint.base_url):
            detail = f"Through the proxy {proxy.rpartition('@')[2]}: {CREDENTIALS.sub('', detail)}"
        raise ProviderError(Cause.UNREACHABLE, detail) from None
