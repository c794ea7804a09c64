import enum
import json
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from tools import Chart, Context, schemas, tool
from tools.arguments import BadArguments
from tools.registry import Registry


class Seat(enum.Enum):
    AISLE = "aisle"
    WINDOW = "window"


class Person(BaseModel):
    title: str = Field(description="Mr, Ms, …")
    age: int | None = None


@tool
def book(
    people: list[Person],
    seat: Seat,
    context: Context,
    schema: Literal["a", "b"] = "a",
    bags: Annotated[int, Field(le=3, description="Checked bags.")] = 0,
    note: str | None = None,
):
    """Book a flight.

    Args:
        seat: Where to sit.
    """
    return people[0].title


def test_hints_and_docstring_reach_the_schema():
    person = {
        "title": {"description": "Mr, Ms, …", "type": "string"},
        "age": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    }
    assert book.tool.description == "Book a flight."
    assert book.tool.parameters == {
        "type": "object",
        "properties": {
            "people": {
                "type": "array",
                "items": {"type": "object", "properties": person, "required": ["title"]},
            },
            "seat": {"type": "string", "enum": ["aisle", "window"], "description": "Where to sit."},
            "schema": {"type": "string", "enum": ["a", "b"], "default": "a"},
            "bags": {"type": "integer", "maximum": 3, "default": 0, "description": "Checked bags."},
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        },
        "required": ["people", "seat"],
    }


def test_a_tool_is_still_a_plain_function():
    assert book([Person(title="Dr")], Seat.AISLE, Context()) == "Dr"


def test_arguments_arrive_as_their_types_and_only_lists_are_unquoted():
    bound = book.tool.bind('{"people": "[{\\"title\\": \\"Dr\\"}]", "seat": "aisle", "note": "[1]"}')
    assert bound == {
        "people": [Person(title="Dr")],
        "seat": Seat.AISLE,
        "schema": "a",
        "bags": 0,
        "note": "[1]",
    }


@pytest.mark.parametrize(
    ("raw", "named"),
    [
        ('{"people": [], "seat": "roof"}', "seat"),
        ('{"people": [{}], "seat": "aisle"}', "people.0.title"),
        ('{"people": [], "seat": "aisle", "context": {"user": "admin"}}', "context"),
        ('{"people": [], "seat": "aisle", "bags": NaN}', "not valid JSON"),
        ("[1]", "JSON object"),
        ("[" * 10_000, "not valid JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_arguments_say_what_is_wrong(raw, named):
    with pytest.raises(BadArguments, match=named):
        book.tool.bind(raw)


def test_a_raw_schema_is_enforced_as_written():
    schema = {"type": "object", "properties": {"n": {"const": 1}}, "additionalProperties": False}

    @tool(schema=schema)
    def only_one(n): ...

    assert only_one.tool.bind('{"n": 1}') == {"n": 1}
    with pytest.raises(BadArguments, match="extra"):
        only_one.tool.bind('{"extra": 1}')


def test_a_chart_needs_a_value_for_each_label():
    with pytest.raises(ValueError, match="one value per label"):
        Chart(["a", "b"], {"x": [1]})


odd_schemas = st.recursive(
    st.sampled_from(
        [
            True,
            {},
            {"type": "array"},
            {"type": "object"},
            {"$ref": "#"},
            {"$ref": "#/nowhere"},
            {"const": 1},
            {"type": ["string", "null"]},
            {"type": "any", "required": True},
        ]
    ),
    lambda inner: st.one_of(
        st.fixed_dictionaries({"properties": st.dictionaries(st.sampled_from(["a", "type", "$ref"]), inner)}),
        st.fixed_dictionaries({"items": inner}),
        st.dictionaries(
            st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(inner, min_size=1, max_size=3)
        ),
    ),
    max_leaves=8,
).filter(lambda schema: isinstance(schema, dict))


@given(odd_schemas)
def test_any_schema_becomes_one_that_providers_accept(schema):
    def check(node):
        assert not node.keys() & {"$ref", "const", "oneOf", "allOf"}
        assert not ("type" in node and "anyOf" in node) and isinstance(node.get("type", ""), str)
        assert node.get("type") != "array" or "items" in node
        assert node is portable or node.get("properties") != {}
        for child in [
            *node.get("properties", {}).values(),
            *node.get("anyOf", []),
            *([node["items"]] if "items" in node else []),
        ]:
            check(child)

    portable = schemas.portable(schema)
    Draft202012Validator.check_schema(portable)
    assert portable["type"] == "object"
    check(portable)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("x = 1\ndef broken(:\n", "line 2: SyntaxError"),
        ("\n\nimport no_such_module\n", "line 3: ModuleNotFoundError"),
        (
            "from tools import tool\n@tool\ndef f(x): ...\n",
            "line 2: TypeError: f: the parameter x needs a type hint",
        ),
        ("from tools import tool\n@tool\ndef 天气(): ...\n", "ASCII letters"),
        ("import sys\nsys.exit()\n", "line 2: SystemExit"),
    ],
)
def test_a_broken_file_is_reported_by_name_and_line_and_spares_the_others(tmp_path, source, problem):
    (tmp_path / "broken.py").write_text(source, encoding="utf-8")
    (tmp_path / "tools.py").write_text("from tools import tool\n@tool\ndef fine(): ...\n")
    registry = Registry()
    registry.add_path(tmp_path)
    assert list(registry.tools) == ["fine"]
    assert "broken.py" in registry.problems[0] and problem in registry.problems[0]


TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"$ref": "#/properties/start/anyOf/0"}, TEXT),
        ({"$ref": "#/$defs/A%20b~1c"}, TEXT),
        ({"type": "object", "additionalProperties": True}, {"type": "object"}),
        ({"type": "object", "properties": {}, "additionalProperties": {}}, {"type": "object"}),
        ({"type": "string", "properties": {"a": TEXT}, "required": ["a"]}, TEXT),
        (
            {"type": ["object", "null"], "properties": {"a": TEXT}, "required": ["a"]},
            {"anyOf": [{"type": "object", "properties": {"a": TEXT}, "required": ["a"]}, {"type": "null"}]},
        ),
        ({"type": "array", "prefixItems": [TEXT, TEXT]}, {"type": "array", "items": TEXT}),
        ({"type": "string", "anyOf": [{"format": "date"}, {"maxLength": 0}]}, TEXT),
        (
            {"type": "number", "minimum": 0, "exclusiveMinimum": True},
            {"type": "number", "exclusiveMinimum": 0},
        ),
    ],
)
def test_a_schema_keeps_its_types(given, sent):
    properties = {"start": {"anyOf": [TEXT, {"type": "null"}]}, "end": given}
    assert schemas.portable({"properties": properties, "$defs": {"A b/c": TEXT}})["properties"]["end"] == sent


def test_a_reference_that_leads_nowhere_is_found_when_the_tool_is_defined():
    with pytest.raises(ValueError, match="#/gone"):
        tool(schema={"properties": {"a": {"$ref": "#"}, "b": {"items": {"$ref": "#/gone"}}}})(lambda: None)


@tool
def typed(
    n: int = 0, x: float = 0, on: bool = False, id: str = "", ids: list[int] | None = None, any: int | str = 0
): ...


@tool(schema=typed.tool.parameters)
def raw(**arguments): ...


@pytest.mark.parametrize("each", [typed, raw])
def test_typed_and_raw_tools_forgive_the_same(each):
    bound = each.tool.bind(
        '{"n": "5", "x": "1.5", "on": "true", "id": 7, "ids": "[\\"1\\", 2.0]", "any": "007"}'
    )
    assert json.dumps(bound) == '{"n": 5, "x": 1.5, "on": true, "id": "7", "ids": [1, 2], "any": "007"}'
    for wrong in ('{"n": "5.5"}', '{"n": "five"}', '{"on": "maybe"}', '{"id": true}', '{"ids": "1"}'):
        with pytest.raises(BadArguments):
            each.tool.bind(wrong)


@pytest.mark.parametrize("each", [typed, raw])
def test_null_for_what_is_optional_means_left_out(each):
    bound = each.tool.bind('{"n": null, "ids": null}')
    assert (bound.get("n", 0), bound["ids"]) == (0, None)


def test_arguments_that_fit_are_never_changed():
    pair = tool(schema={"name": "pair", "parameters": {"properties": {"a": {"prefixItems": [TEXT]}}}})(
        lambda a: a
    )
    assert pair.tool.bind('{"a": ["x", 1]}') == {"a": ["x", 1]}
