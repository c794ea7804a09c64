"""From the text that a model wrote to checked arguments."""

import json
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Self

from pydantic_core import from_json

from tools.helper_process import Helpers, TookTooLong

Json = dict[str, Any]
Validator = Callable[[Json], Json]
# With one of these in a schema, the time to check a value can grow much faster than the value does.
COSTLY_KEYWORDS = (
    '"pattern"',
    '"patternProperties"',
    '"uniqueItems"',
    '"$ref"',
    '"$dynamicRef"',
    '"$recursiveRef"',
)
MAX_COMPARED_CHARS = 200_000
_checkers = Helpers(count=6, seconds=2)


class BadArguments(ValueError):
    @classmethod
    def listing(cls, problems: Iterable[tuple[Iterable[object], str]]) -> Self:
        located = ((".".join(map(str, path)), message[:300]) for path, message in islice(problems, 10))
        return cls("; ".join(f"{path}: {message}" if path else message for path, message in located))


class TooSlowToCheck(BadArguments):
    pass


def decode_object(raw: str) -> Json:
    try:
        value = _decode(raw.strip() or "{}")
        if isinstance(value, str):  # some servers encode the object twice
            value = _decode(value)
    except ValueError as error:
        raise BadArguments(f"not valid JSON ({error})") from None
    if not isinstance(value, dict | None):
        raise BadArguments("expected a JSON object")
    return value or {}


def comparable(raw: str) -> str:
    """The same for the same arguments, whatever their order and spacing, and for 899 and 899.0."""
    if len(raw) > MAX_COMPARED_CHARS:
        return raw
    try:
        return json.dumps(_with_whole_numbers(decode_object(raw)), sort_keys=True)
    except BadArguments:
        return raw


def _with_whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_whole_numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _decode(text: str) -> Any:
    return from_json(text, allow_inf_nan=False)


def schema_validator(schema: Json) -> Callable[[Any], Any]:
    """A function that returns a value which fits the schema, and raises BadArguments otherwise. It blocks."""
    text = json.dumps(schema, default=str)
    is_costly = any(keyword in text for keyword in COSTLY_KEYWORDS)

    def validate(value: Any) -> Any:
        try:
            problems = _checkers.run(_problems, schema, value) if is_costly else _problems(schema, value)
        except TookTooLong:
            raise TooSlowToCheck(f"checking against the schema took over {_checkers.seconds:g} s") from None
        if problems:
            raise BadArguments.listing(problems)
        return value

    return validate


def _problems(schema: Json, value: Any) -> list[tuple[list[object], str]]:
    # Imported here because most processes never meet a raw schema.
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # The empty registry keeps a "$ref" from being fetched over the network.
    checker = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    return [(list(error.path), error.message) for error in islice(checker.iter_errors(value), 10)]
