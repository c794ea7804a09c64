"""A conversation as plain data, for people who may see nothing else of it.

Only the fields named here are copied. Prompts, reasoning (which quotes prompts), providers' errors,
tracebacks, accounts and review notes are not, so they are never shared.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import count
from typing import Any

from django.db.models.functions import Left

from conversations.llm.request import Json
from conversations.models import Conversation, Message, Round, ToolCall, Trace, Turn
from conversations.models.tool_call import PREVIEW_CHARS
from conversations.presenters.turn import TurnPresenter
from conversations.sources.marks import Mark, for_a_copy

TURN_FIELDS = ("status", "cause", "tool_choice")
ROUND_FIELDS = (
    *("model", "structured", "workarounds", "skipped_turns", "input_tokens", "output_tokens"),
    *("started_at", "first_token_at", "finished_at", "finish_reason", "cause"),
)
CALL_FIELDS = (
    "name",
    "position",
    "origin",
    "freeform",
    "arguments",
    "status",
    "failure",
    "approved",
    "decided_at",
    "started_at",
    "duration_ms",
)
OUTPUT_FIELDS = ("summary", "output_chars", "extras")
MAX_OUTPUT_CHARS = 50_000


def finished_path(conversation: Conversation, last: int | None = None) -> list[int]:
    path = conversation.tree().path_to(last or conversation.head_id)
    return path if path and Turn.objects.get(pk=path[-1]).is_finished else path[:-1]


def freeze(path: list[int], with_outputs: bool) -> list[Json]:
    traces = Trace.load(list(Turn.objects.filter(pk__in=path).order_by("depth")))
    long = ToolCall.objects.filter(turn__in=path if with_outputs else [], output_chars__gt=PREVIEW_CHARS)
    outputs = dict(long.values_list("pk", Left("output", MAX_OUTPUT_CHARS)))

    def marks(stored: list[Mark] | None) -> list[Mark] | None:
        return stored and for_a_copy(stored, MAX_OUTPUT_CHARS if with_outputs else 0)

    def call(row: ToolCall) -> Json:
        output = (
            _copy(row, OUTPUT_FIELDS) | {"output": outputs.get(row.pk, row.preview)} if with_outputs else {}
        )
        hosted = {"origin": ToolCall.Origin.PROVIDER} if row.is_hosted else {}
        return _copy(row, CALL_FIELDS) | hosted | output | {"marks": marks(row.marks)}

    def round_(row: Round, trace: Trace) -> Json:
        said = {
            "text": trace.said(row).text,
            "was_kept": row.message_id is not None,
            "cut_calls": row.draft.get("calls", []),
            "citations": row.citations,
        }
        return _copy(row, ROUND_FIELDS) | said | {"calls": [call(each) for each in trace.calls_of(row)]}

    return [
        _copy(trace.turn, TURN_FIELDS)
        | {"depth": trace.turn.depth, "unsourced": trace.turn.unsourced, "marks": marks(trace.turn.marks)}
        | {"question": trace.question, "rounds": [round_(r, trace) for r in trace.rounds]}
        for trace in traces
    ]


def thaw(turns: list[Json], file_url: Callable[[str], str]) -> list[TurnPresenter]:
    """Unsaved rows for the usual partials, numbered afresh."""
    for file in files_in(turns):
        file["url"] = file_url(file["id"])
    ids = count(1)
    return [TurnPresenter(_trace(turn, ids), shown=MAX_OUTPUT_CHARS) for turn in turns]


def files_in(turns: list[Json]) -> Iterator[Json]:
    for turn in turns:
        for round_ in turn["rounds"]:
            for call in round_["calls"]:
                yield from (call.get("extras") or {}).get("files", [])


def _trace(turn: Json, ids: Iterator[int]) -> Trace:
    trace = Trace(Turn(pk=next(ids), **_restore(turn, TURN_FIELDS)), [Message(content=turn["question"])])
    # Format 1 has no marks.
    trace.turn.depth = turn.get("depth", 0)
    trace.turn.unsourced = turn.get("unsourced")
    trace.turn.marks = turn.get("marks")
    for data in turn["rounds"]:
        pk = next(ids)
        draft = {"text": data["text"], "calls": data["cut_calls"]}
        round_ = Round(
            pk=pk, message_id=pk if data["was_kept"] else None, draft=draft, **_restore(data, ROUND_FIELDS)
        )
        round_.response = {"citations": data.get("citations", [])}
        trace.rounds.append(round_)
        for fields in data["calls"]:
            call = ToolCall(pk=next(ids), round_id=pk, **_restore(fields, tuple(fields)))
            call.preview = call.output
            # Format 1 has no kind of failure. A call of ours that never started was refused.
            if "failure" not in fields and call.origin in ("model", "demo") and not call.started_at:
                call.failure = ToolCall.Failure.NOT_ALLOWED
            trace.calls.append(call)
    return trace


def _copy(row: object, fields: tuple[str, ...]) -> Json:
    values = {name: getattr(row, name) for name in fields}
    return {
        name: value.isoformat() if isinstance(value, datetime) else value for name, value in values.items()
    }


def _restore(data: Json, fields: tuple[str, ...]) -> dict[str, Any]:
    return {n: datetime.fromisoformat(data[n]) if n.endswith("_at") and data[n] else data[n] for n in fields}
