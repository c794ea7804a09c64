"""Arguments and outputs as people read them: fields, tables and lists, with Chinese unescaped."""

import json
from collections.abc import Iterable
from itertools import starmap
from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from conversations.llm.literals import structure, with_rows_as_records
from conversations.presenters.marks import Marks
from conversations.sources.fields import Path
from conversations.sources.marks import Mark

MAX_ITEMS = 200
MAX_CELLS = 1500
MAX_TEXT = 5000
MAX_COLUMNS = 30
# A cell with more wraps. A shorter one, such as an id, never does.
LONG_CELL_CHARS = 48
# A few records whose headings alone are wider than a trace are stacked, so that no column is out of sight.
MAX_STACKED_ROWS = 20
TRACE_CHARS = 90
# The path of a field's name, which no mark has.
NOWHERE = (-1,)


def readable(text: str) -> str:
    """The text as it is, unless JSON escapes hide its characters."""
    value = structure(text) if "\\u" in text else None
    return text if value is None else _literal(value)


def formatted(value: object, complete: bool = False, marks: list[Mark] | None = None) -> SafeString:
    return SafeString(_Formatter(complete, Marks(marks)).html(value, ()))


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _has_parts(value: object) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value[:MAX_ITEMS])
    return isinstance(value, dict) and bool(value)


def _fits_a_cell(value: object) -> bool:
    if isinstance(value, dict):
        return len(value) <= 4 and not any(map(_has_parts, value.values()))
    return not _has_parts(value)


def _class_of(cell: object) -> str:
    if type(cell) in (int, float):
        return ' class="n"'
    return ' class="long"' if isinstance(cell, str | list) and len(str(cell)) > LONG_CELL_CHARS else ""


class _Formatter:
    """Stops at a budget, so that a huge value cannot freeze the page. The raw view has it all."""

    def __init__(self, complete: bool, marks: Marks) -> None:
        self.complete = complete
        self.marks = marks
        self.cells = MAX_CELLS

    def html(self, value: Any, path: Path) -> str:
        self.cells -= 1
        if isinstance(value, dict) and value:
            value = value if self.complete or self.marks else with_rows_as_records(value)
            named = (self._field(name, item, path) for name, item in value.items())
            return self._some("<dl>", named, "</dl>", len(value))
        if _has_parts(value):
            items = (f"<li>{self.html(item, (*path, index))}</li>" for index, item in enumerate(value))
            return self._table(value, path) or self._some("<ol>", items, "</ol>", len(value))
        text = self._text(value)
        if not self.complete and len(text) > MAX_TEXT:
            value = text = text[:MAX_TEXT] + "…"
        self.cells -= len(text) // 50
        if self.marks and isinstance(value, list) and value:
            return self._marked_list(value, path)
        return self.marks.in_field(path, text)

    def _marked_list(self, items: list[Any], path: Path) -> str:
        texts = map(_literal if self.complete else self._text, items)
        listed = ", ".join(self.marks.in_field((*path, index), text) for index, text in enumerate(texts))
        return f"[{listed}]" if self.complete else listed

    def _name(self, name: str) -> str:
        return self.html(name, NOWHERE)

    def _text(self, value: object) -> str:
        """Whoever approves a call must be able to tell ["a, b"] from ["a", "b"]."""
        if isinstance(value, list | dict) and not self.complete:
            return ", ".join(map(self._text, value)) or _("none")
        return value if isinstance(value, str) and value else _literal(value)

    def _field(self, name: str, value: object, path: Path) -> str:
        nested = ' class="nested"' if _has_parts(value) else ""
        return f"<dt>{self._name(name)}</dt><dd{nested}>{self.html(value, (*path, name))}</dd>"

    def _table(self, rows: list[Any], path: Path) -> str:
        """For records, or for lists of plain values. What is nested more deeply reads better as a list."""
        placed = ((row, (*path, index)) for index, row in enumerate(rows))
        if all(isinstance(row, list) and 0 < len(row) <= MAX_COLUMNS and not _has_parts(row) for row in rows):
            lines = (self._cells(dict(enumerate(row)), range(len(row)), at) for row, at in placed)
            return self._lines("<table>", lines, len(rows))
        if not all(isinstance(row, dict) and all(map(_fits_a_cell, row.values())) for row in rows):
            return ""
        columns = list(dict.fromkeys(key for row in rows for key in row))
        if not 0 < len(columns) <= MAX_COLUMNS:
            return ""
        if len(rows) <= MAX_STACKED_ROWS and sum(len(str(name)) + 2 for name in columns) > TRACE_CHARS:
            return self._some('<ul class="records">', starmap(self._record, placed), "</ul>", len(rows))
        head = "".join(f"<th{_class_of(rows[0].get(name))}>{self._name(name)}</th>" for name in columns)
        lines = (self._cells(row, columns, at) for row, at in placed)
        return self._lines(f"<table><thead><tr>{head}</tr></thead>", lines, len(rows))

    def _record(self, row: dict[str, Any], path: Path) -> str:
        fields = (
            f"<div><dt>{self._name(name)}</dt><dd>{self.html(item, (*path, name))}</dd></div>"
            for name, item in row.items()
        )
        return f"<li><dl>{''.join(fields)}</dl></li>"

    def _lines(self, table: str, lines: Iterable[str], total: int) -> str:
        opening = f'<div class="table" tabindex="0">{table}<tbody>'
        return self._some(opening, (f"<tr>{line}</tr>" for line in lines), "</tbody></table></div>", total)

    def _cells(self, row: dict[Any, Any], columns: Iterable[str | int], path: Path) -> str:
        return "".join(
            self._cell(row[name], (*path, name)) if name in row else "<td></td>" for name in columns
        )

    def _cell(self, value: object, path: Path) -> str:
        return f"<td{_class_of(value)}>{self.html(value, path)}</td>"

    def _some(self, opening: str, parts: Iterable[str], closing: str, total: int) -> str:
        shown = []
        for part in parts:
            shown.append(part)
            if not self.complete and (len(shown) >= MAX_ITEMS or self.cells <= 0):
                break
        html = opening + "".join(shown) + closing
        if len(shown) < total:
            html += (
                '<p class="muted">'
                + _("%(count)d more in the raw view") % {"count": total - len(shown)}
                + "</p>"
            )
        return html
