"""The filtered log as lines of text, made a row at a time so that any size fits in memory."""

import csv
import io
import json
import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Left
from django.utils import timezone

from conversations.interchange.openai_export import as_openai
from conversations.llm.request import Json
from conversations.llm.text import clean
from conversations.models import Conversation, ToolCall
from conversations.models.flags import Flag
from conversations.review.filters import LogFilter
from conversations.sources.marks import without_a_source

# A column's name, and where it comes from.
COLUMNS: dict[str, Any] = {
    "id": "id",
    "time": "created_at",
    "user": "user__username",
    "conversation": "turn__conversation",
    "assistant": Coalesce("assistant__name", Value("")),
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
    "rating": "rating",
    "flags": "flags",
}
FORMATS = {"csv": "calls.csv", "jsonl": "calls.jsonl", "conversations": "conversations.jsonl"}
# Excel spills a longer cell into the rows below.
MAX_CELL_CHARS = 32_000
BATCH = 300
UNICODE_ESCAPES = re.compile(r"\\\\|((?:\\u(?!00[0-7])[0-9a-fA-F]{4})++)")


def count(log: LogFilter, kind: str) -> int:
    return (log.conversations() if kind == "conversations" else log.calls()).count()


def lines(log: LogFilter, kind: str) -> Iterator[str]:
    if kind == "csv":
        yield "\ufeff" + _csv_line(list(COLUMNS))  # the mark tells Excel that this is UTF-8
        yield from (_csv_line([_cell(value) for value in row.values()]) for row in _rows(log))
    elif kind == "jsonl":
        yield from (_json_line(_uncut(row)) for row in _rows(log))
    else:
        for conversation in _one_by_one(log.conversations().order_by("updated_at")):
            try:
                for leaf in _branches(log, conversation):
                    exported = as_openai(conversation, with_private_prompt=True, leaf=leaf)
                    yield _json_line(exported | _flagged_answers(conversation, leaf))
            except LookupError:
                if Conversation.objects.filter(pk=conversation.pk).exists():  # else purged meanwhile
                    raise


def _flagged_answers(conversation: Conversation, leaf: int | None) -> Json:
    turns = list(conversation.turns.filter(unsourced__gt=0).order_by("depth"))
    branch = set(conversation.tree().path_to(leaf)) if turns else set()
    answers = [
        {
            "turn": turn.depth + 1,
            "unsourced": without_a_source(turn.marks),
            "verdict": turn.verdict,
            "verdict_note": turn.verdict_note,
        }
        for turn in turns
        if turn.pk in branch
    ]
    return {"flagged_answers": answers} if answers else {}


def _one_by_one(conversations: QuerySet[Conversation]) -> Iterator[Conversation]:
    """The ids come first. An open query would hold SQLite's snapshot, and with it all that is purged."""
    for pk in list(conversations.values_list("pk", flat=True)):
        # One with no head is being imported or erased.
        yield from Conversation.objects.filter(pk=pk).exclude(head=None)


def _rows(log: LogFilter) -> Iterator[Json]:
    """In short queries: one long one would keep a snapshot, or a copy of the log, for the whole download."""
    sources = (COLUMNS | {"output": Left("output", MAX_CELL_CHARS + 1)}).values()
    rest = log.calls()
    zone = timezone.get_current_timezone()
    while batch := list(rest.order_by("created_at", "pk").values_list(*sources)[:BATCH]):
        for row in batch:
            named = {column: _in_zone(value, zone) for column, value in zip(COLUMNS, row, strict=True)}
            yield named | {"flags": Flag(row[-1] or 0).names}
        pk, at = batch[-1][:2]
        rest = log.calls(since=at).exclude(created_at=at, pk__lte=pk)


def _in_zone(value: object, zone: tzinfo) -> object:
    return value.astimezone(zone).isoformat(" ", "seconds") if isinstance(value, datetime) else value


def _uncut(row: Json) -> Json:
    """Long outputs are read one at a time, since each may be 10 MB."""
    if len(row["output"]) > MAX_CELL_CHARS:
        row["output"] = ToolCall.objects.filter(pk=row["id"]).values_list("output", flat=True).first()
    return row


def _branches(log: LogFilter, conversation: Conversation) -> Iterator[int | None]:
    """The last turns of enough branches to hold every match: failures are often regenerated away."""
    if not log.is_about_calls:
        yield conversation.head_id
        return
    tree = conversation.tree()
    wanted = set(log.calls().filter(turn__in=list(tree.parents)).values_list("turn", flat=True))
    wanted.update(log.answers().filter(conversation=conversation).values_list("pk", flat=True))
    while wanted:
        shown = wanted.intersection(tree.path_to(conversation.head_id))
        leaf = conversation.head_id if shown else tree.newest_leaf(max(wanted))
        yield leaf
        wanted.difference_update(tree.path_to(leaf))


def _cell(value: object) -> object:
    if isinstance(value, list):
        return " ".join(value)
    if not isinstance(value, str):
        return round(value, 1) if isinstance(value, float) else value
    value = UNICODE_ESCAPES.sub(_unescaped, value) if value.lstrip().startswith(("{", "[", '"')) else value
    text = value if len(value) <= MAX_CELL_CHARS else value[:MAX_CELL_CHARS] + " [cut; see the JSONL export]"
    looks_like_a_formula = text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\r"))
    return f"'{text}" if looks_like_a_formula else text


def _unescaped(escapes: re.Match[str]) -> str:
    """Models write 北京 as \\u5317\\u4eac. ASCII stays escaped, so that the JSON stays valid."""
    return clean(json.loads(f'"{escapes[1]}"')) if escapes[1] else escapes[0]


def _csv_line(cells: list[Any]) -> str:
    line = io.StringIO()
    # With text quoted, Excel cannot split a cell at a semicolon and find a formula there.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()


def _json_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) + "\n"
