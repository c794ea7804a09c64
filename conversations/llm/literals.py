import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from conversations.llm.text import clean_json

MAX_REPR_CHARS = 100_000


def structure(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or list in a text: JSON, or the Python repr that many programs send in its place."""
    value = None
    if text.lstrip().startswith(("{", "[")):
        try:
            value = from_json(text)
        except ValueError:
            unreadable = suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
            with unreadable, warnings.catch_warnings(action="ignore"):
                literal = ast.literal_eval(text.strip()) if len(text) < MAX_REPR_CHARS else None
                value = json.loads(json.dumps(clean_json(literal), default=str))
    return value if isinstance(value, dict | list) else None


def unfenced(text: str) -> str:
    return re.sub(r"\A```(?:json)?\n|\n```\Z", "", text.strip())


def with_rows_as_records(value: dict[str, Any]) -> dict[str, Any]:
    """SQL's usual {"columns": […], "rows": [[…]]} is one table."""
    columns = value.get("columns")
    key = "rows" if "rows" in value else "data"
    rows = value.get(key)
    if not (isinstance(columns, list) and isinstance(rows, list) and columns and rows):
        return value
    has_names = all(isinstance(name, str) for name in columns) and len(set(columns)) == len(columns)
    if not has_names or not all(isinstance(row, list) and len(row) == len(columns) for row in rows):
        return value
    others = {name: item for name, item in value.items() if name != "columns"}
    return others | {key: [dict(zip(columns, row, strict=True)) for row in rows]}
