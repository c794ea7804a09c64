"""The Test button: real requests, with the workarounds that a turn would use. Only the clock tool runs."""

from dataclasses import replace

from conversations import transcript
from conversations.engine import replies
from conversations.llm import catalogue, workarounds
from conversations.llm.errors import ProviderError
from conversations.llm.exchange import Limits, exchange
from conversations.llm.formats import FORMATS
from conversations.llm.reply import Reply
from conversations.llm.request import Endpoint, Entry, Json, PastCall, Request
from conversations.models import Assistant
from tools import Context
from tools.builtin import clock
from tools.definition import Tool
from tools.execution import Executor

SECONDS = 45
CLOCK: Tool = clock.get_time.tool  # type: ignore[attr-defined]


class NoUsableCall(Exception):
    """With what the model said or called instead."""


async def try_assistant(assistant: Assistant, endpoint: Endpoint, tools: list[Json]) -> str:
    """What the model answered. Raises ProviderError or NoUsableCall."""
    options = transcript.options_for(assistant, endpoint)
    as_in_a_chat = Request(
        model=assistant.model_id,
        history=[Entry("user", "Hello")],
        prompt=assistant.system_prompt,
        tools=tools,
        options=options["request"],
        hosted_tools=options["hosted_tools"],
        answer_schema=options["answer_schema"],
    )
    applied: set[str] = set()
    try:
        said = await _try_tool_call(endpoint, as_in_a_chat, applied) if tools else ""
        reply = await _ask(endpoint, as_in_a_chat, applied)
        await replies.check_answer(reply, as_in_a_chat)
    except ProviderError as error:
        setting = "the Model field" if assistant.model else assistant.model_setting
        raise await catalogue.explained(error, endpoint, assistant.model_id, setting) from None
    return said or reply.text.read(final=True)


async def _try_tool_call(endpoint: Endpoint, usual: Request, applied: set[str]) -> str:
    """Without the assistant's prompt and tools, which may rightly keep the model from telling the time."""
    question = Entry("user", "What time is it in Paris?")
    request = Request(usual.model, [question], tools=[CLOCK.spec], options=usual.options)
    reply = await _ask(endpoint, request, applied)
    if not reply.calls:
        raise NoUsableCall(reply.text.read(final=True))
    calls = []
    for n, call in enumerate(reply.calls):
        arguments = call.arguments.read(final=True)
        outcome = await Executor(SECONDS).run(CLOCK, arguments, Context())
        if call.name != CLOCK.name or outcome.failure:
            raise NoUsableCall(f"{call.name} {arguments}")
        calls.append(
            PastCall(call.id or f"call0000{n}", call.name, arguments, outcome.text, private=call.private)
        )
    request.history.append(Entry("assistant", reply.text.read(final=True), calls, reply.private))
    return (await _ask(endpoint, request, applied)).text.read(final=True)


async def _ask(endpoint: Endpoint, request: Request, applied: set[str]) -> Reply:
    async def build() -> Request:
        return replace(request, workarounds=frozenset(applied))

    async def send(changed: Request) -> Reply:
        reply = FORMATS[endpoint.api].reply(endpoint.key)
        await exchange(endpoint, changed, reply, Limits(SECONDS, thinking=3 * SECONDS))
        return reply

    return await workarounds.send_until_accepted(build, send, endpoint.api, applied)
