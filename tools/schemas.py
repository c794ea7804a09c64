"""Rewrites a JSON Schema into the subset that all providers accept. Validation keeps the original."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from tools.arguments import Json
from tools.coercion import TYPE_NAMES

KEPT = {
    *("type", "description", "enum", "default", "format", "pattern", "required", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}
TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
# The keywords that belong to one type, and that Gemini refuses on any other.
PARTS = {"items": "array", "properties": "object", "additionalProperties": "object", "required": "object"}
MAX_REFERENCE_DEPTH = 6


def portable(schema: Json) -> Json:
    root = _simplify(schema, schema, ())
    properties = root.get("properties", {})
    for option in root.get("anyOf", []):  # a union is refused at the root
        properties = option.get("properties", {}) | properties
    required = [name for name in root.get("required", []) if name in properties]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def dangling_references(schema: Json) -> list[str]:
    """Each `$ref` that leads nowhere within the schema."""
    if '"$ref"' not in json.dumps(schema, default=str):
        return []
    # Imported here because most schemas have no references.
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = DRAFT202012.create_resource(schema)
    pending = [(root, Registry().resolver_with_root(root))]
    dangling = []
    while pending:
        resource, resolver = pending.pop()
        if not isinstance(resource.contents, dict):
            continue
        try:
            resolver.lookup(resource.contents.get("$ref", ""))
        except (Unresolvable, ValueError):
            dangling.append(resource.contents["$ref"])
        inner = [each for each in resource.subresources() if isinstance(each.contents, dict)]
        pending += [(each, resolver.in_subresource(each)) for each in inner]
    return dangling


def _simplify(node: object, root: Json, references: tuple[str, ...]) -> Json:
    if not isinstance(node, dict):
        return {}

    def child(value: object) -> Json:
        return _simplify(value, root, references)

    if isinstance(reference := node.get("$ref"), str):
        target = _resolve(reference, root)
        if reference in references or len(references) >= MAX_REFERENCE_DEPTH:
            return _typed({"type": target.get("type", "object" if "properties" in target else None)})
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        return _simplify(target | siblings, root, (*references, reference))
    result = _own_keywords(node) | _parts(node, child)
    for part in map(child, _listed(node.get("allOf"))):
        result = _merge(part, result)
    options = [child(option) for option in _listed(node.get("anyOf") or node.get("oneOf"))]
    if options and all(_only_constrains(option) for option in options):
        options = []  # such as "one of these is required", which leaves the type as it is
    if not options and isinstance(result.get("type"), list):
        shared = {key: result.pop(key) for key in PARTS if key in result}
        options = [_typed({"type": kind} | shared) for kind in result["type"]]
    if options:
        result.pop("type", None)
        return result | {"anyOf": options}
    return _typed(result)


def _own_keywords(node: Json) -> Json:
    result = {key: value for key, value in node.items() if key in KEPT and _is_json(value)}
    if not isinstance(result.get("required", []), list):
        del result["required"]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        # In draft 4 it is a flag on the bound.
        if isinstance(result.get(exclusive), bool) and result.pop(exclusive) and bound in result:
            result[exclusive] = result.pop(bound)
    if "const" in node:
        result["enum"] = [node["const"]]
    return result


def _parts(node: Json, child: Callable[[object], Json]) -> Json:
    """Empty `properties` are left out: to llama.cpp they mean that the object must be empty."""
    parts: Json = {}
    if isinstance(node.get("properties"), dict) and node["properties"]:
        parts["properties"] = {name: child(value) for name, value in node["properties"].items()}
    others = node.get("additionalProperties")
    if isinstance(others, dict) and others:
        parts["additionalProperties"] = child(others)
    elif parts and others in (True, {}):
        parts["additionalProperties"] = True
    # A tuple's items each have a schema.
    if positions := _listed(node.get("prefixItems")) or _listed(node.get("items")):
        kinds = list({json.dumps(each): each for each in map(child, positions)}.values())
        parts["items"] = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
    elif "items" in node:
        parts["items"] = child(node["items"])
    return parts


def _only_constrains(option: Json) -> bool:
    return not option.keys() & {"type", "anyOf"}


def _typed(schema: Json) -> Json:
    if schema.get("type") not in TYPES:
        schema.pop("type", None)
        if "properties" in schema or "items" in schema:
            schema["type"] = "object" if "properties" in schema else "array"
        elif len(kinds := {type(value) for value in _listed(schema.get("enum"))}) == 1:
            schema["type"] = TYPE_NAMES.get(kinds.pop(), "string")
    if schema.get("type") == "array":
        schema.setdefault("items", {})
    if "type" not in schema:
        return schema
    return {key: value for key, value in schema.items() if PARTS.get(key, schema["type"]) == schema["type"]}


def _merge(first: Json, second: Json) -> Json:
    merged = first | second
    if "properties" in merged:
        merged["properties"] = first.get("properties", {}) | second.get("properties", {})
        merged["required"] = list(dict.fromkeys(first.get("required", []) + second.get("required", [])))
    return merged


def _resolve(reference: str, root: Json) -> Json:
    if re.fullmatch(r"#[\w.-]+", reference):
        definitions = [
            each for key in ("$defs", "definitions", "properties") for each in _values(root.get(key))
        ]
        return next((each for each in definitions if each.get("$anchor") == reference[1:]), {})
    target: Any = root if reference == "#" or reference.startswith("#/") else None
    for part in unquote(reference).split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(key) if isinstance(target, dict) else None
    return target if isinstance(target, dict) else {}


def _is_json(value: object) -> bool:
    try:
        return json.dumps(value, allow_nan=False) != "null"
    except (TypeError, ValueError):  # such as a default of infinity
        return False


def _values(schemas: object) -> list[Json]:
    return [each for each in schemas.values() if isinstance(each, dict)] if isinstance(schemas, dict) else []


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
