"""Rewrites a JSON Schema into the subset that all providers accept. Validation keeps the original."""

import json
from typing import Any

from tools.arguments import Json

KEPT = {
    *("type", "description", "enum", "default", "format", "pattern", "required", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}
TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean"}
MAX_REFERENCE_DEPTH = 6


def portable(schema: Json) -> Json:
    root = _simplify(schema, schema, ())
    properties = root.get("properties", {})
    for option in root.get("anyOf", []):  # a union is refused at the root
        properties = option.get("properties", {}) | properties
    required = [name for name in root.get("required", []) if name in properties]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _simplify(node: object, root: Json, references: tuple[str, ...]) -> Json:
    if not isinstance(node, dict):
        return {}

    def child(value: object) -> Json:
        return _simplify(value, root, references)

    if isinstance(reference := node.get("$ref"), str):
        if reference in references or len(references) >= MAX_REFERENCE_DEPTH:
            return {"type": "object", "properties": {}}
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        return _simplify(_resolve(reference, root) | siblings, root, (*references, reference))
    result = {key: value for key, value in node.items() if key in KEPT and _is_json(value)}
    if not isinstance(result.get("required", []), list):
        del result["required"]
    if "const" in node:
        result["enum"] = [node["const"]]
    if isinstance(node.get("properties"), dict):
        result["properties"] = {name: child(value) for name, value in node["properties"].items()}
    if isinstance(node.get("additionalProperties"), dict):
        result["additionalProperties"] = child(node["additionalProperties"])
    if "items" in node:
        result["items"] = child(node["items"])
    for part in map(child, _listed(node.get("allOf"))):
        result = _merge(part, result)
    options = [child(option) for option in _listed(node.get("anyOf") or node.get("oneOf"))]
    if not options and isinstance(result.get("type"), list):
        shared = {key: result.pop(key) for key in ("items", "properties") if key in result}
        options = [
            _typed({"type": kind} | (shared if kind in ("array", "object") else {}))
            for kind in result["type"]
        ]
    if options:
        result.pop("type", None)
        return result | {"anyOf": options}
    return _typed(result)


def _typed(schema: Json) -> Json:
    if schema.get("type") not in TYPES:
        schema.pop("type", None)
        if "properties" in schema or "items" in schema:
            schema["type"] = "object" if "properties" in schema else "array"
        elif (values := _listed(schema.get("enum"))) and type(values[0]) in TYPE_OF:
            schema["type"] = TYPE_OF[type(values[0])]
    if schema.get("type") == "object":
        schema.setdefault("properties", {})
    if schema.get("type") == "array":
        schema.setdefault("items", {})
    return schema


def _merge(first: Json, second: Json) -> Json:
    merged = first | second
    if "properties" in merged:
        merged["properties"] = first.get("properties", {}) | second.get("properties", {})
        merged["required"] = list(dict.fromkeys(first.get("required", []) + second.get("required", [])))
    return merged


def _resolve(reference: str, root: Json) -> Json:
    target: Any = root
    for key in reference.split("/")[1:]:
        target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target if reference.startswith("#") and isinstance(target, dict) else {}


def _is_json(value: object) -> bool:
    try:
        return json.dumps(value, allow_nan=False) != "null"
    except (TypeError, ValueError):  # such as a default of infinity
        return False


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
