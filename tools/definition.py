import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, overload

import docstring_parser

from tools import arguments, schemas, signatures
from tools.arguments import Json, Validator
from tools.coercion import coerced

BUILT_IN = "built-in"
ACRONYMS = {"api", "csv", "html", "http", "id", "ip", "json", "pdf", "sms", "sql", "url"}
LEGAL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
Function = TypeVar("Function", bound=Callable[..., object])


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    function: Callable[..., Any]
    validate: Validator
    context_parameter: str | None = None
    # For people. The model never sees it.
    title: str = ""
    timeout: float | None = None
    needs_approval: bool = False
    idempotent: bool = False
    freeform: bool = False
    source: str = ""
    restricted: bool = False
    # Set for MCP tools, whose connections live on the loop that calls them.
    needs_callers_loop: bool = False

    @property
    def spec(self) -> Json:
        """The definition that a model gets, in the flat form of the Responses API."""
        about = {"name": self.name, "description": self.description}
        if self.freeform:
            return {"type": "custom", **about}
        return {"type": "function", **about, "parameters": self.parameters}

    def bind(self, raw: str) -> Json:
        """Turn what the model wrote into keyword arguments, or raise BadArguments."""
        if self.freeform:
            return dict.fromkeys(self.parameters["properties"], raw)
        given = arguments.decode_object(raw)
        try:
            return self.validate(given)
        except arguments.BadArguments:
            # Only now, since `parameters` says less than the schema, and could spoil what was right.
            forgiven = coerced(given, self.parameters)
            if repr(forgiven) == repr(given):
                raise
        return self.validate(forgiven)


def title_from(name: str) -> str:
    """Both get_user_details and getUserDetails become "Get user details"."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[\s_./-]+", " ", name)
    words = [word.lower() if word[1:].islower() or name.isupper() else word for word in spaced.split()]
    title = " ".join(word.upper() if word in ACRONYMS else word for word in words)
    return title[:1].upper() + title[1:]


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    title: str = "",
    timeout: float | None = None,
    needs_approval: bool = False,
    idempotent: bool = False,
    freeform: bool = False,
    schema: Json | None = None,
) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, *, schema: Json | None = None, **options: Any) -> Any:
    """Offer a function to models. It stays a plain function, with its definition in `.tool`."""

    def decorate(function: Any) -> Any:
        function.tool = _define(function, schema, options)
        return function

    return decorate(function) if function else decorate


def _define(function: Callable[..., object], schema: Json | None, options: Json) -> Tool:
    docstring = docstring_parser.parse(function.__doc__ or "")
    name = function.__name__
    description = (docstring.description or "").strip()
    if schema is None:
        parameters, validate = signatures.derive(function, docstring)
    else:
        declared = schema.get("function", schema)
        if "name" in declared or "parameters" in declared:
            name = declared.get("name", name)
            description = declared.get("description", description)
            schema = declared.get("parameters") or {}
        if dangling := schemas.dangling_references(schema):
            raise ValueError(f"the schema of {name} refers to {dangling[0]}, which is not in it")
        parameters = schema
        validate = arguments.schema_validator(schema)
    parameters = schemas.portable(parameters)
    if not LEGAL_NAME.fullmatch(name):
        raise ValueError(f"the tool name {name!r} must be 1 to 64 ASCII letters, digits, _ or -")
    if options.get("freeform") and [p.get("type") for p in parameters["properties"].values()] != ["string"]:
        raise TypeError(f"the freeform tool {name} must take exactly one str")
    context = signatures.context_parameter(function)
    return Tool(name, description, parameters, function, validate, context, **options)
