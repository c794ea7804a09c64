"""Writes an archive, with no more than the conversation's owner may see."""

from typing import Any, TypeVar

from django.conf import settings
from django.db.models import Sum, prefetch_related_objects
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from conversations.interchange import archive
from conversations.models import Attachment, Conversation, Round, ToolCall, Trace
from conversations.models.turn import UNFINISHED
from conversations.refusals import Refused

Part = TypeVar("Part", bound=archive.Part)


def as_archive(conversation: Conversation) -> str:
    """A turn that is still running is left out."""
    calls = ToolCall.objects.filter(turn__conversation=conversation)
    files = Attachment.objects.filter(call__in=calls)
    _check_size(calls.aggregate(size=Sum("output_chars"))["size"] or 0)
    _check_size(files.aggregate(size=Sum(Length("data")))["size"] or 0)
    turns = list(conversation.turns.exclude(status__in=UNFINISHED).select_related("assistant").order_by("pk"))
    if not turns:
        raise Refused(_("There is no finished turn to export yet."))
    traces = Trace.load(turns, tool_messages=True)
    prefetch_related_objects([row for trace in traces for row in trace.rounds], "prompt", "tools", "options")
    prefetch_related_objects([row for trace in traces for row in trace.calls], "attachments")
    writer = _Writer(dict(calls.values_list("pk", "output")), with_tracebacks=conversation.owner.is_staff)
    places = {turn.pk: place for place, turn in enumerate(turns)}
    on_show = [places[pk] for pk in conversation.tree().path_to(conversation.head_id) if pk in places]
    whole = archive.Archive(
        turns=[writer.turn(trace, places.get(trace.turn.parent_id or 0)) for trace in traces],
        setups=writer.setups,
        title=conversation.title,
        head=on_show[-1] if on_show else len(turns) - 1,
    )
    text = whole.model_dump_json()
    _check_size(len(text.encode()))
    return text


def _check_size(size: int) -> None:
    if size > settings.MAX_IMPORT_BYTES:
        message = _(
            "The archive would be over %(limit)d bytes, too large to import (TRACECHAT_MAX_IMPORT_BYTES)."
        )
        raise Refused(message % {"limit": settings.MAX_IMPORT_BYTES})


class _Writer:
    def __init__(self, outputs: dict[int, str], with_tracebacks: bool) -> None:
        self.outputs = outputs
        self.with_tracebacks = with_tracebacks
        self.setups: list[archive.Setup] = []
        self._setup_places: dict[tuple[object, ...], int] = {}

    def turn(self, trace: Trace, parent: int | None) -> archive.Turn:
        places: dict[int | None, int] = {message.pk: place for place, message in enumerate(trace.messages)}
        rounds = [
            _part(
                archive.Round,
                round_,
                setup=self._setup(round_),
                reply=places.get(round_.message_id),
                calls=[self._call(call, places.get(call.result_id)) for call in trace.calls_of(round_)],
            )
            for round_ in trace.rounds
        ]
        return _part(archive.Turn, trace.turn, parent=parent, messages=trace.messages, rounds=rounds)

    def _call(self, call: ToolCall, told: int | None) -> archive.Call:
        stored = {str(file.pk): file for file in call.attachments.all()}
        files = [
            stored[about["id"]] for about in (call.extras or {}).get("files", []) if about["id"] in stored
        ]
        return _part(
            archive.Call,
            call,
            told=told,
            output=self.outputs[call.pk],
            traceback=call.traceback if self.with_tracebacks else "",
            extras=call.extras or {},
            files=[_part(archive.File, file, data=bytes(file.data)) for file in files],
        )

    def _setup(self, round_: Round) -> int:
        is_private = round_.has_private_prompt
        key = (round_.prompt_id, round_.tools_id, round_.options_id, is_private)
        if key not in self._setup_places:
            self._setup_places[key] = len(self.setups)
            options = round_.options.value
            setup = archive.Setup(
                prompt="" if is_private else round_.prompt.value,
                tools=round_.tools.value,
                api=options["api"],
                options={} if is_private else options["request"],
                hosted_tools=options["hosted_tools"],
                answer_schema=None if is_private else options["answer_schema"],
            )
            self.setups.append(setup)
        return self._setup_places[key]


def _part(kind: type[Part], row: object, **given: Any) -> Part:
    """Its other fields are the row's of the same names."""
    return kind(**given, **{name: getattr(row, name) for name in kind.model_fields.keys() - given.keys()})
