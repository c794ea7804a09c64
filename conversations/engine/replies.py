"""Turns a finished reply into rows, refusing at once the calls that must not run."""

import asyncio
import copy
from contextlib import suppress

from django.conf import settings
from django.utils import timezone
from pydantic_core import from_json

from conversations import toolbox
from conversations.engine import admission
from conversations.engine.claim import Rows
from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
from conversations.llm.literals import unfenced
from conversations.llm.reply import Reply, ReplyCall
from conversations.llm.request import Json, Request
from conversations.models import Conversation, Round, ToolCall, Trace, statements
from conversations.record import results, rows
from tools import File, Result, arguments
from tools.execution import Failure, Outcome

# A reply with this many times the allowed calls fails whole: even refusing each would swamp the log.
RUNAWAY_FACTOR = 10
Judged = list[tuple[ToolCall, Outcome | None]]


def max_calls() -> int:
    return int(settings.MAX_CALLS_PER_ROUND) * RUNAWAY_FACTOR


async def check_answer(reply: Reply, request: Request) -> None:
    if request.answer_schema is not None and all(call.kind == "hosted" for call in reply.calls):
        try:
            answer = from_json(unfenced(reply.text.read(final=True)), allow_inf_nan=False)
            await asyncio.to_thread(arguments.schema_validator(request.answer_schema), answer)
        except ValueError as error:
            raise ProviderError(Cause.SCHEMA, str(error)) from None


async def judge_calls(round_: Round, request: Request, reply: Reply) -> Judged:
    """Each call as a row, with its outcome if it cannot run. Nobody is asked to approve such a call."""
    judged = []
    for position, asked in enumerate(reply.calls):
        call = _call(round_, position, asked)
        judged.append((call, await _verdict(call, asked, request, reply)))
    return judged


def save(trace: Trace, round_: Round, reply: Reply, judged: Judged) -> Rows:
    draft = reply.draft(final=True)
    message = rows.new_reply(round_, draft["text"], draft["reasoning"], reply.private)
    statements.insert(message)
    round_ = _closed(round_, reply, message=message, draft={})
    calls = [call for call, _ in judged]
    not_run = [(call, outcome) for call, outcome in judged if outcome]
    not_run += admission.admit(trace, [call for call, outcome in judged if outcome is None])
    statements.insert(*calls)
    ended = [results.finish(call, outcome) for call, outcome in not_run]
    return [message, round_, *calls, *results.save(ended, len(trace.messages) + 1)]


def save_failure(round_: Round, reply: Reply, error: ProviderError) -> Rows:
    draft = reply.draft(final=True)
    draft["calls"] = draft["calls"][: settings.MAX_CALLS_PER_ROUND]
    return [_closed(round_, reply, draft=draft, cause=error.cause, error=error.message)]


def _closed(round_: Round, reply: Reply, **changes: object) -> Round:
    round_ = copy.copy(round_)
    changes |= {
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "finish_reason": reply.finish_reason,
        "finished_at": timezone.now(),
        "response": _about_the_response(reply),
    }
    for name, value in changes.items():
        setattr(round_, name, value)
    statements.update([round_], (*changes, "first_token_at"))
    return round_


def _about_the_response(reply: Reply) -> Json | None:
    about = {"id": reply.response_id, "model": reply.response_model, "citations": reply.citations}
    return {key: value for key, value in about.items() if value} or None


def _call(round_: Round, position: int, asked: ReplyCall) -> ToolCall:
    tool = toolbox.everything().get(asked.name)
    call = rows.new_call(
        round_,
        position,
        provider_id=asked.id,
        name=asked.name,
        arguments=asked.arguments.read(final=True),
        freeform=tool.freeform if tool else asked.kind == "custom",
        origin=_origin(round_.turn.conversation, asked),
    )
    call.private = asked.private or None
    if call.freeform and asked.kind == "function":  # it was offered as a function with one string
        with suppress(ValueError):
            (call.arguments,) = map(str, arguments.decode_object(call.arguments).values())
    return call


def _origin(conversation: Conversation, asked: ReplyCall) -> str:
    if asked.kind == "hosted":
        return ToolCall.Origin.PROVIDER
    return ToolCall.Origin.DEMO if conversation.origin == Conversation.Origin.DEMO else ToolCall.Origin.MODEL


async def _verdict(call: ToolCall, asked: ReplyCall, request: Request, reply: Reply) -> Outcome | None:
    if asked.kind == "hosted":
        files = [File(name, data) for name, data in asked.hosted_files.items()]
        failure = Failure.TOOL_ERROR if asked.hosted_failed else None
        return Outcome(asked.hosted_output, failure, extras=Result(files=files))
    offered = [spec["name"] for spec in request.tools]
    tool = toolbox.everything().get(call.name)
    if request.choice == "none":
        return Outcome("Tools are switched off for this message. Answer without them.", Failure.NOT_ALLOWED)
    if tool is None or call.name not in offered:
        known = ", ".join(offered) or "none"
        return Outcome(
            f"There is no tool {call.name!r} on offer. The tools are: {known}.", Failure.UNKNOWN_TOOL
        )
    if call.position >= settings.MAX_CALLS_PER_ROUND:
        limit = f"{settings.MAX_CALLS_PER_ROUND} calls (TRACECHAT_MAX_CALLS_PER_ROUND)"
        return Outcome(f"Not run: a round may make at most {limit}.", Failure.NOT_ALLOWED)
    if reply.was_cut and asked is reply.calls[-1] and (call.freeform or not call.arguments.strip()):
        return Outcome("Not run: the token limit cut the call off.", Failure.BAD_ARGUMENTS)
    return await toolbox.executor().check(tool, call.arguments)
