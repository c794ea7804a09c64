"""How a call's ending is recorded: the whole output for people, and a message for the model."""

import copy
import re
from dataclasses import asdict, dataclass, field

from django.conf import settings
from django.utils import timezone

from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.llm.text import clean
from conversations.models import Attachment, Message, ToolCall, statements
from tools.execution import Outcome

Status = ToolCall.Status
SUMMARY_CHARS = 200
PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\b(0x)?[\da-f]*\d[\da-f.]*\b""")
FIELDS = (
    "status",
    "failure",
    "error_group",
    "started_at",
    "duration_ms",
    "summary",
    "output",
    "output_chars",
    "extras",
    "traceback",
    "result",
)


@dataclass
class Ending:
    """A finished copy of a call, ready to be saved."""

    call: ToolCall
    for_model: str
    attachments: list[Attachment] = field(default_factory=list)


def ending(call: ToolCall, outcome: Outcome, status: str = "", timed: bool = True) -> Ending:
    call = copy.copy(call)
    call.status = status or (Status.FAILED if outcome.failure else Status.SUCCEEDED)
    call.failure, call.traceback, call.progress = outcome.failure or "", outcome.traceback, ""
    if call.started_at and timed:
        call.duration_ms = (timezone.now() - call.started_at).total_seconds() * 1000
    attachments, stand_ins = _attachments(outcome)
    call.output = _kept(clean(outcome.text))
    call.output_chars = len(call.output)
    call.__dict__.pop("preview", None)
    summary = outcome.extras.summary or call.output or ", ".join(file.name for file in attachments)
    call.summary = " ".join(str(summary)[: SUMMARY_CHARS * 2].split())[:SUMMARY_CHARS]
    call.error_group = _error_group(call) if call.failure else ""
    call.extras = _extras(outcome, attachments) or None
    text = "\n".join(filter(str.strip, [_excerpt(call.output), *stand_ins])) or "(no output)"
    return Ending(call, text if call.status == Status.SUCCEEDED else f"Error: {text}", attachments)


def cut_short(call: ToolCall, reason: str, timed: bool = True) -> Ending:
    if call.status == Status.RUNNING:
        outcome = Outcome(f"{reason} while this call was running. Its outcome is unknown.")
        return ending(call, outcome, Status.INTERRUPTED, timed)
    return ending(call, Outcome(f"{reason} before this call began. It did not run."), Status.CANCELLED)


def save(endings: list[Ending], position: int = 0) -> list[Message | ToolCall]:
    """Inside a transaction. The result messages are numbered from `position`."""
    answered = [each for each in endings if each.call.turn_id]
    messages = [
        Message(turn_id=each.call.turn_id or 0, position=n, role="tool", content=each.for_model)
        for n, each in enumerate(answered, position)
    ]
    statements.insert(*messages)
    for each, message in zip(answered, messages, strict=True):
        each.call.result = message
    statements.update([each.call for each in endings], FIELDS)
    for each in endings:
        for attachment in each.attachments:
            attachment.call = each.call
            attachment.save(force_insert=True)
    return [*messages, *(each.call for each in endings)]


def _error_group(call: ToolCall) -> str:
    """The error without the call's own arguments, quoted values or numbers."""
    text, given = call.summary.partition(" The tools are:")[0], structure(call.arguments[:2000])
    for value in given.values() if isinstance(given, dict) else ():
        if isinstance(value, str) and value.strip():
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text, flags=re.ASCII)
    return PARTICULARS.sub("…", text)[:100]


def _kept(text: str) -> str:
    limit = settings.MAX_RESULT_BYTES
    if len(text) * 4 <= limit or len(encoded := text.encode()) <= limit:
        return text
    mark = f"\n[Cut: {limit:,} of {len(encoded):,} bytes were kept (TRACECHAT_MAX_RESULT_BYTES).]"
    return encoded[:limit].decode(errors="ignore") + mark


def _excerpt(text: str) -> str:
    limit = settings.MAX_RESULT_CHARS_TO_MODEL
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Cut: these are the first {limit:,} of {len(text):,} characters.]"


def _attachments(outcome: Outcome) -> tuple[list[Attachment], list[str]]:
    attachments, stand_ins, room = [], [], settings.MAX_RESULT_BYTES
    for file in outcome.extras.files:
        label = f"{file.name} ({file.type}, {len(file.data):,} bytes)"
        if len(file.data) > room:
            stand_ins.append(f"[The file {label} was too large to keep (TRACECHAT_MAX_RESULT_BYTES).]")
        else:
            room -= len(file.data)
            attachments.append(Attachment(name=file.name[:200], media_type=file.type[:100], data=file.data))
            stand_ins.append(f"[The file {label} is shown to the user.]")
    return attachments, stand_ins


def _extras(outcome: Outcome, attachments: list[Attachment]) -> Json:
    chart, credit = outcome.extras.chart, outcome.extras.credit
    files = [
        {"id": str(a.pk), "name": a.name, "type": a.media_type, "size": len(a.data)} for a in attachments
    ]
    extras: Json = {"files": files, "credit": credit}
    if chart:  # the series become a list, since jsonb reorders keys
        extras["chart"] = asdict(chart) | {"series": list(chart.series.items())}
    return {key: value for key, value in extras.items() if value}
