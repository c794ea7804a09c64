"""Reads arguments as their schema means them: "5" for an integer, or a list sent as a string.

The rules are pydantic's, so that a typed tool, a raw schema and an MCP tool are equally forgiving.
"""

from contextlib import suppress
from typing import Any

from pydantic import FiniteFloat, TypeAdapter
from pydantic_core import from_json

TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
SCALARS: dict[str, TypeAdapter[Any]] = {
    "integer": TypeAdapter(int),
    "number": TypeAdapter(int | FiniteFloat),
    "boolean": TypeAdapter(bool),
    "string": TypeAdapter(str, config={"coerce_numbers_to_str": True}),
}


def coerced(value: Any, schema: dict[str, Any]) -> Any:
    """`schema` is a portable one. A value that cannot be made to fit is left for the validator to name."""
    options = _options(schema)
    if fitting := [option for option in options if _fits(value, option)]:
        # Of several kinds of object or list, only the validator can tell which is meant.
        return _with_coerced_parts(value, fitting[0]) if len(fitting) == 1 else value
    for option in options:
        with suppress(ValueError):
            converted = _converted(value, option["type"])
            if _fits(converted, option):
                return coerced(converted, schema)
    return value


def _options(schema: dict[str, Any]) -> list[dict[str, Any]]:
    return (
        [each for option in schema["anyOf"] for each in _options(option)] if "anyOf" in schema else [schema]
    )


def _fits(value: object, schema: dict[str, Any]) -> bool:
    name = TYPE_NAMES[type(value)]
    return schema.get("type", name) == name or (name == "integer" and schema["type"] == "number")


def _converted(value: object, wanted: str) -> object:
    if wanted in SCALARS:
        return SCALARS[wanted].validate_python(value)
    return from_json(value, allow_inf_nan=False) if isinstance(value, str) and wanted != "null" else value


def _with_coerced_parts(value: Any, schema: dict[str, Any]) -> Any:
    if isinstance(value, list) and schema.get("items"):
        return [coerced(item, schema["items"]) for item in value]
    if isinstance(value, dict) and schema.get("type") == "object":
        properties = schema.get("properties", {})
        others = schema.get("additionalProperties")
        others = others if isinstance(others, dict) else {}
        return {
            name: coerced(item, properties.get(name, others))
            for name, item in value.items()
            if name in schema.get("required", ()) or not _means_left_out(item, properties.get(name, others))
        }
    return value


def _means_left_out(value: object, schema: dict[str, Any]) -> bool:
    return value is None and not any(_fits(None, option) for option in _options(schema))
