import ast
import json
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
