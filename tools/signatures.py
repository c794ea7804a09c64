"""One signature gives both the schema and the validator."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_type_hints

from docstring_parser import Docstring
from pydantic import Field, ValidationError, create_model

from tools.arguments import BadArguments, Json, Validator
from tools.context import Context


def context_parameter(function: Callable[..., object]) -> str | None:
    hints = get_type_hints(function)
    return next((name for name, hint in hints.items() if Context in (hint, *get_args(hint))), None)


def derive(function: Callable[..., object], docstring: Docstring) -> tuple[Json, Validator]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name == context_parameter(function):
            continue
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{function.__name__}: {name} must be a named parameter")
        if name not in hints:
            raise TypeError(f"{function.__name__}: the parameter {name} needs a type hint")
        default = ... if parameter.default is parameter.empty else parameter.default
        # The prefix lets a parameter be called "schema" or "json", which BaseModel has taken.
        fields[f"arg_{name}"] = (Annotated[hints[name], Field(alias=name)], default)
    model = create_model(
        function.__name__, __config__={"extra": "forbid", "coerce_numbers_to_str": True}, **fields
    )

    def validate(arguments: Json) -> Json:
        try:
            return {name.removeprefix("arg_"): value for name, value in model.model_validate(arguments)}
        except ValidationError as error:
            raise BadArguments.listing((e["loc"], e["msg"]) for e in error.errors()) from None

    schema = model.model_json_schema()
    del schema["additionalProperties"]  # some providers refuse the keyword; `validate` enforces it
    for documented in docstring.params:
        if documented.description and documented.arg_name in schema["properties"]:
            schema["properties"][documented.arg_name].setdefault("description", documented.description)
    return schema, validate
