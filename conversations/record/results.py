"""How a finished call is recorded: the whole output for people, and a message for the model."""

import copy
import re
from dataclasses import dataclass, field
from itertools import accumulate

from django.conf import settings
from django.utils import timezone

from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.llm.text import clean
from conversations.models import Attachment, Message, ToolCall, statements
from conversations.models.flags import Flag
from conversations.models.tool_call import INVALID, PREVIEW_CHARS
from conversations.record import gist
from tools.execution import Outcome

Status = ToolCall.Status
SUMMARY_CHARS = 200
MAX_TRACEBACK_CHARS = 50_000
MAX_LABEL_CHARS = 100
CHARS_ON_A_FULL_DISK = 4000
BATCH_BYTES = 1_000_000
DENIED = "The user denied this call."
INTERRUPTED = "while this call was running. Its outcome is unknown."
CANCELLED = "before this call began. It did not run."
PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\b(0x)?[\da-f]*\d[\da-f.]*\b""")
FIELDS = (
    "status",
    "failure",
    "error_group",
    "flags",
    "started_at",
    "duration_ms",
    "summary",
    "output",
    "output_chars",
    "extras",
    "traceback",
    "result",
)


@dataclass(eq=False)
class FinishedCall:
    """A copy of a call with its outcome filled in, ready to be saved."""

    call: ToolCall
    for_model: str
    attachments: list[Attachment] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.call.output_chars + sum(len(attachment.data) for attachment in self.attachments)

    def cut_to_fit(self) -> None:
        """For a full disk: keep that the call ran and how it ended, with the start of its output."""
        if self.size <= CHARS_ON_A_FULL_DISK * 2:
            return
        call = self.call
        mark = "\n[Cut: the server's disk was full. The rest, and any files, were not kept.]"
        call.extras = extras = call.extras or {}
        extras["left_out"] = extras.get("left_out", []) + extras.pop("files", [])
        extras["is_cut"] = call.output_chars > CHARS_ON_A_FULL_DISK
        call.output = call.output[:CHARS_ON_A_FULL_DISK] + mark
        call.output_chars = len(call.output)
        self.for_model = call.output if call.status == Status.SUCCEEDED else f"Error: {call.output}"
        self.attachments = []


def finish(call: ToolCall, outcome: Outcome, status: str = "", timed: bool = True) -> FinishedCall:
    call = copy.copy(call)
    call.status = status or (Status.FAILED if outcome.failure else Status.SUCCEEDED)
    call.failure = outcome.failure or ""
    if call.flags is not None and call.failure in INVALID:
        call.flags |= Flag.INVALID.value
    call.traceback = outcome.traceback[-MAX_TRACEBACK_CHARS:]
    call.progress = ""
    if call.started_at and timed:
        call.duration_ms = (timezone.now() - call.started_at).total_seconds() * 1000
    attachments, left_out = _attachments(outcome)
    text, is_cut = _kept(outcome.text)
    losses = [
        f"[The file {_label(file)} was too large to keep (TRACECHAT_MAX_RESULT_BYTES).]" for file in left_out
    ]
    shown = [f"[The file {_label(about(each))} is shown to the user.]" for each in attachments]
    call.output = "\n".join(filter(None, [text, *losses]))
    call.output_chars = len(call.output)
    call.__dict__.pop("preview", None)
    summary = outcome.extras.summary or text or ", ".join(file.name for file in attachments)
    call.summary = _one_line(" ".join([*losses[:1], summary[: SUMMARY_CHARS * 2]]))
    call.error_group = _error_group(call) if call.failure else ""
    call.extras = _extras(outcome, attachments, left_out, is_cut) | gist_if_long(call) or None
    told = "\n".join(filter(str.strip, [_excerpt(text), *shown, *losses])) or "(no output)"
    return FinishedCall(call, told if call.status == Status.SUCCEEDED else f"Error: {told}", attachments)


def gist_if_long(call: ToolCall) -> Json:
    """Pages load only the start of an output, from which its rows cannot be counted."""
    if call.output_chars <= PREVIEW_CHARS:
        return {}
    facts = gist.of_output(call.output, call.arguments, is_error=call.status == Status.FAILED)
    return {"gist": facts} if facts else {}


def next_batch(finished: list[FinishedCall]) -> list[FinishedCall]:
    """As many of the first as make one short transaction."""
    sizes = accumulate(each.size for each in finished)
    return finished[: max(1, sum(size <= BATCH_BYTES for size in sizes))]


def cut_short(call: ToolCall, reason: str, timed: bool = True) -> FinishedCall:
    if call.status == Status.RUNNING:
        return finish(call, Outcome(f"{reason} {INTERRUPTED}"), Status.INTERRUPTED, timed)
    return finish(call, Outcome(f"{reason} {CANCELLED}"), Status.CANCELLED)


def denied(call: ToolCall) -> FinishedCall:
    reason = f" Their reason: {call.denial_reason}" if call.denial_reason else ""
    return finish(call, Outcome(DENIED + reason), Status.DENIED)


def status_told_by(error: str) -> str:
    """An export in OpenAI's format has only our words to say that a call did not end by itself."""
    if error.startswith(DENIED):
        return Status.DENIED
    if error.endswith(CANCELLED):
        return Status.CANCELLED
    return Status.INTERRUPTED if error.endswith(INTERRUPTED) else ""


def save(finished: list[FinishedCall], position: int = 0) -> list[Message | ToolCall]:
    """Inside a transaction. The result messages are numbered from `position`."""
    answered = [each for each in finished if each.call.turn_id]
    messages = [
        Message(turn_id=each.call.turn_id or 0, position=n, role="tool", content=each.for_model)
        for n, each in enumerate(answered, position)
    ]
    statements.insert(*messages)
    for each, message in zip(answered, messages, strict=True):
        each.call.result = message
    statements.update([each.call for each in finished], FIELDS)
    for each in finished:
        for attachment in each.attachments:
            attachment.call = each.call
        Attachment.objects.bulk_create(each.attachments)
    return [*messages, *(each.call for each in finished)]


def _error_group(call: ToolCall) -> str:
    """The error without the call's own arguments, quoted values or numbers."""
    text = call.summary.partition(" The tools are:")[0]
    given = structure(call.arguments[:2000])
    for value in given.values() if isinstance(given, dict) else ():
        if isinstance(value, str) and value.strip():
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text, flags=re.ASCII)
    return PARTICULARS.sub("…", text)[:100]


def _one_line(text: str) -> str:
    return " ".join(text.split())[:SUMMARY_CHARS]


def _kept(whole: str) -> tuple[str, bool]:
    """The text within the limit, and whether it had to be cut."""
    limit = settings.MAX_RESULT_BYTES
    text = clean(whole[: limit + 1])
    if len(text) * 4 <= limit or len(encoded := text.encode()) <= limit:
        return text, False
    mark = f"\n[Cut: {limit:,} bytes of {len(whole):,} characters were kept (TRACECHAT_MAX_RESULT_BYTES).]"
    return encoded[:limit].decode(errors="ignore") + mark, True


def _excerpt(text: str) -> str:
    limit = settings.MAX_RESULT_CHARS_TO_MODEL
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Cut: these are the first {limit:,} of {len(text):,} characters.]"


def _attachments(outcome: Outcome) -> tuple[list[Attachment], list[Json]]:
    """The files that fit, and descriptions of those that do not."""
    attachments = []
    left_out = []
    room = settings.MAX_RESULT_BYTES
    for file in outcome.extras.files:
        attachment = Attachment(name=file.name[:200], media_type=file.type[:100], data=file.data)
        if len(file.data) > room:
            left_out.append(about(attachment))
        else:
            room -= len(file.data)
            attachments.append(attachment)
    return attachments, left_out


def about(file: Attachment) -> Json:
    return {"id": str(file.pk), "name": file.name, "type": file.media_type, "size": len(file.data)}


def _label(file: Json) -> str:
    return f"{file['name']} ({file['type']}, {file['size']:,} bytes)"


def _extras(outcome: Outcome, attachments: list[Attachment], left_out: list[Json], is_cut: bool) -> Json:
    extras: Json = {
        "files": [about(attachment) for attachment in attachments],
        "left_out": left_out,
        "is_cut": is_cut,
        "credit": outcome.extras.credit,
    }
    if chart := outcome.extras.chart:
        extras["chart"] = {
            "kind": chart.kind,
            "unit": chart.unit[:MAX_LABEL_CHARS],
            "labels": [label[:MAX_LABEL_CHARS] for label in chart.labels],
            # A list, since jsonb reorders keys.
            "series": [(name[:MAX_LABEL_CHARS], list(values)) for name, values in chart.series.items()],
        }
    return {key: value for key, value in extras.items() if value}
