"""What to change when a provider refuses a request. The rules go by the error, not by who sent it."""

import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from conversations.llm.errors import Cause, ProviderError
from conversations.llm.request import GENERAL_CHOICES, Request, Workaround

T = TypeVar("T")
# These are forgotten after the turn, since they depend on its history or tool choice. The others are
# remembered for the model.
FOR_ONE_TURN = {
    Workaround.NO_PRIVATE_FIELDS,
    Workaround.NO_IMAGES,
    Workaround.PAD_CONTENT,
    Workaround.UNNAMED_CHOICE,
    Workaround.NO_CHOICE,
}
# The lookaheads are anchored, or they would be tried again from every character.
MISSING = r"\A(?=.*(missing|must be passed|required|must be provided))"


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
    if error.cause not in (Cause.REFUSED, Cause.NOT_FOUND):
        return None
    chat = api != "responses"
    calls = [call for entry in request.history for call in entry.calls]
    private = any(entry.private for entry in request.history) or any(call.private for call in calls)
    # An unexplained refusal of a forced choice is worth trying unforced; a missing model is not.
    choice = r"tool.?choice" if error.cause is Cause.NOT_FOUND else ""
    rules = [
        (Workaround.NO_STREAM_OPTIONS, chat, r"stream_options|include_usage"),
        (Workaround.COMPLETION_TOKENS, "max_tokens" in request.options, r"max_completion_tokens"),
        (Workaround.NO_REASONING_EFFORT, chat and request.tools, r"\A(?=.*tools).*reasoning_effort"),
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
    for workaround, applies, pattern in rules:
        if (
            applies
            and workaround not in request.workarounds
            and re.search(pattern, error.message, re.I | re.S)
        ):
            return workaround
    return None
