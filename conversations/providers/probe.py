"""The Test button: a real tool call and its result, with the workarounds that a turn would use."""

import asyncio
from dataclasses import replace
from importlib import import_module

from conversations.llm import workarounds
from conversations.llm.errors import ProviderError
from conversations.llm.exchange import CLIENT, Limits, exchange
from conversations.llm.formats import FORMATS
from conversations.llm.reply import Reply
from conversations.llm.request import Endpoint, Entry, PastCall, Request
from conversations.llm.text import clean
from tools import Context
from tools.builtin import clock
from tools.definition import Tool
from tools.execution import Executor

SECONDS = 45
CLOCK: Tool = clock.get_time.tool  # type: ignore[attr-defined]


async def try_tool_call(endpoint: Endpoint, model: str) -> tuple[bool, str]:
    """Whether the model made a call that could run, and what it said. Raises ProviderError."""
    request = Request(model, [Entry("user", "What time is it in Paris?")], tools=[CLOCK.spec])
    applied: set[str] = set()
    reply = await _ask(endpoint, request, applied)
    calls = []
    for n, call in enumerate(reply.calls):
        arguments = call.arguments.read(final=True)
        outcome = await Executor(SECONDS).run(CLOCK, arguments, Context())
        if call.name != CLOCK.name or outcome.failure:
            return False, f"{call.name} {arguments}"
        calls.append(
            PastCall(call.id or f"call0000{n}", call.name, arguments, outcome.text, private=call.private)
        )
    if calls:
        request.history.append(Entry("assistant", reply.text.read(final=True), calls, reply.private))
        reply = await _ask(endpoint, request, applied)
    return bool(calls), reply.text.read(final=True)


async def list_models(endpoint: Endpoint) -> list[str]:
    client = await asyncio.to_thread(import_module, CLIENT)
    try:
        return [clean(name, endpoint.key) for name in await client.list_models(endpoint)]
    except ProviderError as error:
        raise error.without(endpoint.key) from None


async def _ask(endpoint: Endpoint, request: Request, applied: set[str]) -> Reply:
    async def build() -> Request:
        return replace(request, workarounds=frozenset(applied))

    async def send(changed: Request) -> Reply:
        reply = FORMATS[endpoint.api].reply(endpoint.key)
        await exchange(endpoint, changed, reply, Limits(SECONDS))
        return reply

    return await workarounds.send_until_accepted(build, send, endpoint.api, applied)
