"""The documents of a JSON or JSONL file, each with its line. A fault names its place."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from conversations.refusals import Refused

MAX_MESSAGES = 10_000
MAX_VALUES = 1_000_000
WHITESPACE = re.compile(r"[\s\ufeff]*")
# A key, a text, the start of a list or an object, or any other value.
TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s,:"\[\]{}]++', re.S)


def read(data: bytes) -> list[tuple[int, Any]]:
    try:
        text = data.decode(json.detect_encoding(data))
        _check_size(text)
        documents = list(_documents(text))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(
            _("Line %(line)d is not UTF-8 text. Save the file as UTF-8.") % {"line": line}
        ) from None
    except json.JSONDecodeError as error:
        where = {"line": error.lineno, "column": error.colno, "reason": error.msg}
        problem = _("Line %(line)d, column %(column)d is not valid JSON: %(reason)s.") % where
        hint = _("JSON needs double quotes, and allows no comments, trailing commas or code fences.")
        raise Refused(f"{problem} {hint}") from None
    except (RecursionError, ValueError):
        raise Refused(_("The file is nested too deeply, or has a number with thousands of digits.")) from None
    return documents


def too_many_messages() -> Refused:
    return Refused(_("The file has more than %(limit)d messages. Split it.") % {"limit": MAX_MESSAGES})


def _check_size(text: str) -> None:
    """Before parsing: 20 MB of tiny values would take hundreds of megabytes as objects."""
    start = WHITESPACE.match(text)
    if start and text[start.end() : start.end() + 1] not in ("{", "[", ""):
        raise json.JSONDecodeError("Expecting { or [", text, start.end())
    roles = 0
    for count, token in enumerate(TOKEN.finditer(text)):
        roles += text.startswith('"role"', token.start())
        if count > MAX_VALUES:
            if roles > MAX_MESSAGES:
                raise too_many_messages()
            raise Refused(
                _("The file has more than %(limit)d JSON values. Split it.") % {"limit": MAX_VALUES}
            )


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder()
    position = 0
    line = 1
    counted = 0
    while (gap := WHITESPACE.match(text, position)) and gap.end() < len(text):
        line = line + text.count("\n", counted, gap.end())
        counted = gap.end()
        value, position = decoder.raw_decode(text, gap.end())
        yield line, value
