"""Two steps down from a schema that a provider has refused. Calls are still checked against the original."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
LIMITS = ("pattern", "format", "minLength", "maxLength", "minItems", "maxItems")
BASIC = ("type", "description", "properties", "required", "items")


def with_parameters(change: Callable[[Json], Json], tool: Json) -> Json:
    return tool | {"parameters": change(tool["parameters"])} if "parameters" in tool else tool


def basic_parameters(root: Json) -> Json:
    return basic(root) if root.get("properties") else root


def basic(schema: Json) -> Json:
    """Only what every provider takes. A model may then send "5" or an object as text, which calls forgive."""
    while options := schema.get("anyOf"):
        first: Json = next((option for option in options if option.get("type") != "null"), {})
        schema = {key: value for key, value in schema.items() if key != "anyOf"} | first
    result = {"type": "string"} | {key: schema[key] for key in BASIC if key in schema}
    notes = [
        f"{key}: {value}" for key, value in schema.items() if key not in (*BASIC, "additionalProperties")
    ]
    if "properties" in result:
        result["properties"] = {name: basic(inner) for name, inner in schema["properties"].items()}
        result["required"] = [name for name in schema.get("required", []) if name in schema["properties"]]
    elif result["type"] == "object":
        result["type"] = "string"
        result.pop("required", None)
        notes.append("a JSON object, as text")
    if "items" in result:
        result["items"] = basic(schema["items"])
    return _with_notes(result, notes)


def loosened(schema: Any) -> Any:
    """Local servers compile a schema into a grammar, and fail on many patterns and on large bounds."""
    if isinstance(schema, list):
        return [loosened(option) for option in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if key not in LIMITS}
    for key in schema.keys() & {"items", "additionalProperties", "anyOf", "oneOf", "allOf"}:
        result[key] = loosened(schema[key])
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        result[key] = {name: loosened(value) for name, value in schema[key].items()}
    return _with_notes(result, [f"{key}: {schema[key]}" for key in LIMITS if key in schema])


def _with_notes(schema: Json, notes: list[str]) -> Json:
    """What was left out moves to the description, where the model still reads it."""
    if not notes:
        return schema
    return schema | {"description": f"{schema.get('description', '')} ({', '.join(notes)})".lstrip()}
