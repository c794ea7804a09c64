"""The filtered log as lines of text, made a row at a time so that any size fits in memory."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from conversations.models import Conversation, Turn
from conversations.review.filters import LogFilter
from conversations.web.openai_export import as_openai

# A column's name, and where it comes from.
COLUMNS = {
    "id": "id",
    "time": "created_at",
    "user": "user__username",
    "conversation": "turn__conversation",
    "assistant": "assistant",
    "model": "model",
    "origin": "origin",
    "tool": "name",
    "status": "status",
    "failure": "failure",
    "duration_ms": "duration_ms",
    "arguments": "arguments",
    "output": "output",
    "approved": "approved",
    "decided_by": "decided_by__username",
    "decided_at": "decided_at",
    "verdict": "verdict",
    "verdict_note": "verdict_note",
    "rating": "turn__rating",
}
FORMATS = {"csv": "calls.csv", "jsonl": "calls.jsonl", "conversations": "conversations.jsonl"}
# Excel spills a longer cell into the rows below.
MAX_CELL_CHARS = 32_000


def count(log: LogFilter, kind: str) -> int:
    return (_conversations(log) if kind == "conversations" else log.calls()).count()


def lines(log: LogFilter, kind: str) -> Iterator[str]:
    if kind == "csv":
        yield "\ufeff" + _csv_line(list(COLUMNS))  # the mark tells Excel that this is UTF-8
        yield from (
            _csv_line([_cell(value) for value in row])
            for row in _rows(log, Left("output", MAX_CELL_CHARS + 1))
        )
    elif kind == "jsonl":
        yield from (_json_line(dict(zip(COLUMNS, row, strict=True))) for row in _rows(log, F("output")))
    else:
        for conversation in _conversations(log).order_by("updated_at").iterator():
            yield _json_line(as_openai(conversation, with_private_prompt=True))


def _rows(log: LogFilter, output: Any) -> Iterator[list[object]]:
    sources = [output if source == "output" else source for source in COLUMNS.values()]
    zone = timezone.get_current_timezone()
    for row in log.calls().order_by("created_at", "pk").values_list(*sources).iterator(50):
        yield [v.astimezone(zone).isoformat(" ", "seconds") if hasattr(v, "astimezone") else v for v in row]


def _conversations(log: LogFilter) -> QuerySet[Conversation]:
    """A filter on time and user alone also takes in the conversations that made no calls."""
    if log.errors or log.given.keys() - {"when", "since", "until", "user"}:
        return Conversation.objects.filter(pk__in=log.calls().values("turn__conversation"))
    turns = Turn.objects.filter(log.within_period("created_at"))
    active = Conversation.objects.filter(pk__in=turns.values("conversation"))
    return active.filter(owner__username=log.given["user"]) if "user" in log.given else active


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return round(value, 1) if isinstance(value, float) else value
    text = value if len(value) <= MAX_CELL_CHARS else value[:MAX_CELL_CHARS] + " [cut; see the JSONL export]"
    return (
        f"'{text}"
        if text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\r"))
        else text
    )


def _csv_line(cells: list[Any]) -> str:
    line = io.StringIO()
    # With text quoted, Excel cannot split a cell at a semicolon and find a formula there.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()


def _json_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) + "\n"
