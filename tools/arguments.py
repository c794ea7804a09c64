"""From the text that a model wrote to checked arguments."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, Self

from pydantic_core import from_json

Json = dict[str, Any]
Validator = Callable[[Json], Json]


class BadArguments(ValueError):
    @classmethod
    def listing(cls, problems: Iterable[tuple[Iterable[object], str]]) -> Self:
        located = ((".".join(map(str, path)), message[:300]) for path, message in islice(problems, 10))
        return cls("; ".join(f"{path}: {message}" if path else message for path, message in located))


def parse(raw: str, schema: Json) -> Json:
    properties = schema["properties"]
    return {name: _unquote(value, properties.get(name, {})) for name, value in decode_object(raw).items()}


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


def _decode(text: str) -> Any:
    return from_json(text, allow_inf_nan=False)


def _unquote(value: object, schema: Json) -> object:
    """Decode a list or an object sent as a string, where a string cannot be what is meant."""
    wanted = {option.get("type") for option in schema.get("anyOf", [schema])}
    if isinstance(value, str) and wanted & {"array", "object"} and "string" not in wanted:
        with suppress(ValueError):
            return _decode(value)
    return value


def schema_validator(schema: Json) -> Callable[[Any], Any]:
    """A function that returns a value which fits the schema, and raises BadArguments otherwise."""
    # Imported here because most processes never meet a raw schema.
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # The empty registry keeps a "$ref" from being fetched over the network.
    checker = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def validate(value: Any) -> Any:
        if problems := [(error.path, error.message) for error in islice(checker.iter_errors(value), 10)]:
            raise BadArguments.listing(problems)
        return value

    return validate
