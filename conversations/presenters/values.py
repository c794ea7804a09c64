"""Arguments and outputs as people read them: fields, tables and lists, with Chinese unescaped."""

import json
from collections.abc import Iterable
from html import escape
from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from pydantic_core import from_json

from conversations.llm.literals import structure

MAX_ITEMS = 200
MAX_CELLS = 1500
MAX_TEXT = 5000


def brief(arguments: str) -> str:
    """The values alone, also while they are still streaming: 深圳, 5."""
    head = arguments[:400]
    try:
        value = from_json(head, allow_partial="trailing-strings")
    except ValueError:
        value = structure(head)
    if not isinstance(value, dict):
        return head[:120]
    return ", ".join(v if isinstance(v, str) else _literal(v) for v in value.values())[:120]


def readable(text: str) -> str:
    """The text as it is, unless JSON escapes hide its characters."""
    value = structure(text) if "\\u" in text else None
    return text if value is None else _literal(value)


def formatted(value: object, complete: bool = False) -> SafeString:
    return SafeString(_Formatter(complete).html(value))


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


class _Formatter:
    """Stops at a budget, so that a huge value cannot freeze the page. The raw view has it all."""

    def __init__(self, complete: bool) -> None:
        self.complete = complete
        self.cells = MAX_CELLS

    def html(self, value: Any) -> str:
        self.cells -= 1
        if isinstance(value, dict) and value:
            fields = (f"<dt>{self.html(key)}</dt><dd>{self.html(item)}</dd>" for key, item in value.items())
            return self._some("<dl>", fields, "</dl>", len(value))
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value[:MAX_ITEMS]):
            return self._table(value) or self._some(
                "<ol>", (f"<li>{self.html(v)}</li>" for v in value), "</ol>", len(value)
            )
        text = value if isinstance(value, str) and value else _literal(value)
        if not self.complete and len(text) > MAX_TEXT:
            text = text[:MAX_TEXT] + "…"
        self.cells -= len(text) // 50
        return escape(text)

    def _table(self, records: list[Any]) -> str:
        if not all(isinstance(record, dict) for record in records):
            return ""
        columns = list(dict.fromkeys(key for record in records for key in record))
        if not 0 < len(columns) <= 30:
            return ""
        head = "".join(f"<th>{self.html(column)}</th>" for column in columns)
        rows = (
            "<tr>" + "".join(f"<td>{self.html(r[c]) if c in r else ''}</td>" for c in columns) + "</tr>"
            for r in records
        )
        opening = f'<div class="table" tabindex="0"><table><thead><tr>{head}</tr></thead><tbody>'
        return self._some(opening, rows, "</tbody></table></div>", len(records))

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
