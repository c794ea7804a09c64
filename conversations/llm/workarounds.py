"""What to change when a provider refuses a request. The rules go by the error, not by who sent it."""

import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
from conversations.llm.request import GENERAL_CHOICES, Request, Workaround, names_a_container

T = TypeVar("T")
# A workaround, whether it would change this request, and the words of the error that call for it.
Rule = tuple[Workaround, object, str]
# These are forgotten after the turn, since they depend on its history or tool choice. The others are
# remembered for the model.
FOR_ONE_TURN = {
    Workaround.NO_PRIVATE_FIELDS,
    Workaround.NO_IMAGES,
    Workaround.NO_EXPIRED_CONTAINERS,
    Workaround.PAD_CONTENT,
    Workaround.UNNAMED_CHOICE,
    Workaround.NO_CHOICE,
}
# These are remembered only for the same set of tools.
FOR_THESE_TOOLS = {Workaround.BASIC_SCHEMAS, Workaround.NO_GRAMMAR_LIMITS}
# The lookaheads are anchored, or they would be tried again from every character.
MISSING = r"\A(?=.*(missing|must be passed|required|must be provided))"
NO_GRAMMAR = (
    r"schema conversion failed|pars(e|ing) grammar|grammar (error|compil)|compile.{0,20}(grammar|regex)"
)
BAD_SCHEMA = r"invalid schema for function|function_?declaration|input_schema|function\.parameters"
NO_SYSTEM_ROLE = (
    r"not support 'system'|system (role|message)s? .{0,12}not supported|developer instruction is not"
)
NO_SUMMARY = (
    r"summar|(parameter|field|argument|permitted).{0,40}\breasoning\b(?!\.e)|\breasoning\b.{0,20}not support"
)


async def send_until_accepted(
    build: Callable[[], Awaitable[Request]],
    send: Callable[[Request], Awaitable[T]],
    api: str,
    applied: set[str],
) -> T:
    """Each refusal that has a remedy adds it to `applied`, from which `build` makes the next request."""
    while True:
        request = await build()
        try:
            return await send(request)
        except ProviderError as error:
            workaround = None if error.came_after_output else remedy(request, api, error)
            if workaround is None:
                raise
            applied.add(workaround)


def remedy(request: Request, api: str, error: ProviderError) -> Workaround | None:
    for workaround, applies, pattern in _rules(request, api, error):
        is_untried = workaround not in request.workarounds
        if applies and is_untried and re.search(pattern, error.message, re.I | re.S):
            return workaround
    return None


def _rules(request: Request, api: str, error: ProviderError) -> list[Rule]:
    has_containers = any(names_a_container(entry.private) for entry in request.history)
    # These are also reported with the status 500, or inside a stream.
    always: list[Rule] = [
        (Workaround.NO_GRAMMAR_LIMITS, True, NO_GRAMMAR),
        (Workaround.NO_EXPIRED_CONTAINERS, has_containers, r"container"),
        (Workaround.PROMPT_AS_USER, api != "responses" and request.sent_prompt, NO_SYSTEM_ROLE),
    ]
    if error.cause not in (Cause.REFUSED, Cause.NOT_FOUND, Cause.NO_TOOLS):
        return always
    chat = api != "responses"
    calls = [call for entry in request.history for call in entry.calls]
    private = any(entry.private for entry in request.history) or any(call.private for call in calls)
    # An unexplained refusal of a forced choice is worth trying unforced; a wrong address is not.
    is_about_tools = error.cause is Cause.NO_TOOLS and request.choice == "none"
    choice = "" if error.cause is Cause.REFUSED or is_about_tools else r"tool.?choice"
    return [
        *always,
        (Workaround.BASIC_SCHEMAS, request.tools, BAD_SCHEMA),
        (Workaround.NO_STREAM_OPTIONS, chat, r"stream_options|include_usage"),
        (Workaround.COMPLETION_TOKENS, "max_tokens" in request.options, r"max_completion_tokens"),
        (Workaround.NO_REASONING_EFFORT, chat and request.tools, r"\A(?=.*tools).*reasoning_effort"),
        (Workaround.NO_REASONING_SUMMARY, not chat, NO_SUMMARY),
        (Workaround.NO_HOSTED_DETAILS, request.hosted_tools, r"\A(?!.*encrypted).*(\binclude\b|_call\.)"),
        (Workaround.NO_ENCRYPTED_REASONING, not chat, r"\A(?=.*encrypted.content).*support|\binclude\b"),
        (Workaround.NO_IMAGES, any(call.images for call in calls), r"image|vision"),
        (Workaround.PAD_REASONING, chat, MISSING + r".*reasoning_content"),
        (Workaround.PAD_SIGNATURE, chat and calls, MISSING + r".*thought.?signature"),
        (Workaround.NO_PRIVATE_FIELDS, private, r"reasoning|signature|thinking|extra_content|encrypted"),
        (Workaround.PAD_CONTENT, chat and calls, r"\bcontent\b"),
        (Workaround.FUNCTIONS_ONLY, request.custom_names, r"custom|function|tool"),
        (Workaround.SCHEMA_IN_PROMPT, request.answer_schema, r"response.?format|json.?schema|text\.format"),
        (Workaround.UNNAMED_CHOICE, request.sent_choice not in GENERAL_CHOICES, choice),
        (Workaround.NO_CHOICE, request.sent_choice != "auto", choice),
    ]
