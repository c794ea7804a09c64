"""Builds a round's request from saved rows, mending whatever in the history a provider would refuse."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.db.models.functions import Length

from conversations.llm import responses_request
from conversations.llm.literals import structure
from conversations.llm.request import Endpoint, Entry, Json, PastCall, Request, Workaround, names_a_container
from conversations.models import Assistant, Attachment, Message, Round, ToolCall, Trace, Turn
from conversations.models.attachment import IMAGE_TYPES
from conversations.models.tool_call import is_hosted
from conversations.record import rows
from tools import arguments

NO_ANSWER = "(This turn ended without an answer.)"
# For a turn's own images, and again for all those of earlier turns. The model still reads of the others.
MAX_IMAGE_BYTES = 12_000_000
NO_RESULT = "Error: The call has no result."
# A model instance, or a named tuple of these fields: a long history loads four times faster as tuples.
Row = Any
MESSAGE_FIELDS = ("id", "turn_id", "role", "content", "author", "private")
CALL_FIELDS = (
    "id",
    "round_id",
    "result_id",
    "origin",
    "provider_id",
    "name",
    "arguments",
    "freeform",
    "private",
)


def options_for(assistant: Assistant, endpoint: Endpoint) -> Json:
    parts = urlsplit(endpoint.base_url)
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
    identity = f"{address} {endpoint.api} {assistant.model_id}"
    hosted_tools = assistant.hosted_tools if endpoint.api == "responses" else []
    request = assistant.options
    if endpoint.api == "responses":
        request = responses_request.with_defaults(request, hosted_tools)
    return rows.options(
        author=hashlib.sha256(identity.encode()).hexdigest()[:16],
        api=endpoint.api,
        base_url=address,
        private_prompt=assistant.prompt_is_private,
        request=request,
        hosted_tools=hosted_tools,
        answer_schema=json.loads(assistant.answer_schema or "null"),
    )


def request_of(round_: Round, trace: Trace, earlier: list[list[Entry]] | None = None) -> Request:
    """Used to send a round, and to show it later. `earlier` is the earlier turns, if already loaded."""
    options = round_.options.value
    if earlier is None:
        earlier = earlier_turns(trace.turn, options)
    own = _Entries(trace.messages[: round_.message_count], trace.calls, _replies(trace), options)
    past = [entry for turn in earlier[round_.skipped_turns :] for entry in turn]
    return Request(
        model=round_.model,
        history=past + own.of_turn(trace.turn.pk),
        prompt=round_.prompt.value,
        tools=round_.tools.value,
        choice=round_.choice,
        options=options["request"],
        hosted_tools=options["hosted_tools"],
        answer_schema=options["answer_schema"],
        workarounds=frozenset(round_.workarounds),
    )


def earlier_turns(turn: Turn, options: Json) -> list[list[Entry]]:
    if turn.parent_id is None:
        return []
    return closed_turns(turn.conversation.tree().path_to(turn.parent_id), options)


def closed_turns(path: list[int], options: Json) -> list[list[Entry]]:
    """Each turn's entries. Each ends with an assistant's words, since many providers insist on that."""
    messages = Message.objects.filter(turn__in=path).order_by("turn", "position")
    calls = ToolCall.objects.filter(turn__in=path).order_by("pk")
    entries = _Entries(
        list(messages.values_list(*MESSAGE_FIELDS, named=True)),
        list(calls.values_list(*CALL_FIELDS, named=True)),
        dict(Round.objects.filter(turn__in=path).values_list("pk", "message_id")),
        options,
    )
    if options["api"] == "responses":
        entries.containers_expired_before = _first_reply_without_old_containers(path)
    turns = [entries.of_turn(pk) for pk in path]
    for turn in turns:
        if turn[-1].role == "user" or turn[-1].calls:
            turn.append(Entry("assistant", NO_ANSWER))
    return turns


def _first_reply_without_old_containers(path: list[int]) -> int:
    """Once the provider has refused a conversation's containers, later turns need not offer them again."""
    recovered = Round.objects.filter(turn__in=path, workarounds__icontains=Workaround.NO_EXPIRED_CONTAINERS)
    return (
        recovered.exclude(message=None).order_by("-turn", "pk").values_list("message", flat=True).first() or 0
    )


def _replies(trace: Trace) -> dict[int, int | None]:
    return {round_.pk: round_.message_id for round_ in trace.rounds}


class _Entries:
    def __init__(
        self, messages: Sequence[Row], calls: Iterable[Row], replies: dict[int, int | None], options: Json
    ) -> None:
        self.author = options["author"]
        # The id of a message.
        self.containers_expired_before = 0
        self.results = {
            message.id: message.content
            for message in messages
            if message.role == "tool" and message.content.strip()
        }
        self.messages: defaultdict[int, list[Row]] = defaultdict(list)
        self.calls: defaultdict[int | None, list[Row]] = defaultdict(list)
        for message in messages:
            if message.role != "tool":
                self.messages[message.turn_id].append(message)
        for call in calls:
            if not is_hosted(call.origin, call.private):
                self.calls[replies.get(call.round_id)].append(call)
        self.images: dict[int, list[str]] = {}
        if options["api"] == "responses":
            self.images = _images(self.messages, answered=self.results.keys())

    def of_turn(self, turn: int) -> list[Entry]:
        entries = map(self._entry, self.messages[turn])
        return [entry for entry in entries if entry.role == "user" or entry.content or entry.calls]

    def _entry(self, message: Row) -> Entry:
        own = bool(message.author) and message.author == self.author
        content = message.content if message.content.strip() else ""
        entry = Entry(message.role, content, [], _private(message, own))
        if message.id < self.containers_expired_before and names_a_container(entry.private):
            entry.private = {}
        for call in self.calls.get(message.id, ()):
            keeps_id = own and call.provider_id and all(call.provider_id != other.id for other in entry.calls)
            past = PastCall(
                id=call.provider_id if keeps_id else _minted_id(call.id),
                name=re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed",
                arguments=call.arguments if call.freeform else _json_object(call),
                result=self.results.get(call.result_id) or NO_RESULT,
                custom=call.freeform,
                private=_private(call, own),
                images=self.images.get(call.id, []),
            )
            entry.calls.append(past)
        return entry


def _private(row: Row, is_own: bool) -> Json:
    """Signed reasoning and the like go back only to the model that wrote them."""
    return dict(row.private) if is_own and row.private else {}


def _minted_id(pk: int) -> str:
    """Nine letters or digits is the one form that every provider accepts."""
    return f"c{pk % 16**8:08x}"


def _json_object(call: Row) -> str:
    raw: str = call.arguments
    try:
        value = arguments.decode_object(raw)
    except arguments.BadArguments:
        # Another program may have run it from a Python repr. Here it failed, and its result says why.
        imported = structure(raw) if call.origin == "import" else None
        return json.dumps(imported if isinstance(imported, dict) else {}, ensure_ascii=False, default=str)
    return raw if raw.lstrip().startswith("{") else json.dumps(value, ensure_ascii=False)


def _images(turns: Iterable[int], answered: Container[int]) -> dict[int, list[str]]:
    """For each call whose result is among the messages, as many of the newest as fit."""
    found = Attachment.objects.filter(call__turn__in=list(turns), media_type__in=IMAGE_TYPES)
    sizes = found.order_by("-call", "name", "pk").values_list("pk", "call__result", Length("data"))
    room = MAX_IMAGE_BYTES
    chosen = []
    for pk, result, size in sizes:
        if result in answered and size <= room:
            room -= size
            chosen.append(pk)
    images = defaultdict(list)
    for image in Attachment.objects.filter(pk__in=chosen).order_by("name", "pk"):
        encoded = base64.b64encode(image.data).decode()
        images[image.call_id].append(f"data:{image.media_type};base64,{encoded}")
    return images
