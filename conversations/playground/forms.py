"""A form made from a tool's schema."""

import json
from types import NoneType
from typing import Any

from django import forms
from django.utils.html import escape
from django.utils.translation import gettext_lazy as _

from conversations.llm.literals import structure
from conversations.llm.request import Json
from tools.arguments import BadArguments, decode_object
from tools.definition import Tool
from tools.execution import Outcome


class ArgumentsForm(forms.Form):
    """With a logged call's arguments, whatever is left untouched is sent exactly as it was."""

    def __init__(self, tool: Tool, data: Any = None, logged: str | None = None) -> None:
        super().__init__(data, prefix="argument", label_suffix="")
        self.tool = tool
        self.arguments = ""
        self.logged = _values_of(tool, logged) if logged is not None else None
        described = tool.parameters["properties"]
        required = tool.parameters.get("required", [])
        for name in dict.fromkeys([*described, *(self.logged or {})]):
            schema = described.get(name, {})
            if self.logged is None:
                self.fields[name] = _field(name, schema, name in required, schema.get("default"))
            else:
                self.fields[name] = _field(name, schema, name in required, self.logged.get(name))
                self.fields[name].required = name in required and name not in self.logged

    def clean(self) -> None:
        if self.errors:
            return
        given = {}
        for name, value in self.cleaned_data.items():
            if self.logged is not None and name in self.logged and self._is_untouched(name):
                given[name] = self.logged[name]
            elif value is not None and value != "":
                given[name] = _with_newlines(value) if isinstance(value, str) else value
            elif self.fields[name].initial and isinstance(self.fields[name], TextField):
                given[name] = ""  # the text was deleted, which is not a wish for the default
        self.arguments = (
            "".join(given.values()) if self.tool.freeform else json.dumps(given, ensure_ascii=False)
        )
        try:
            self.tool.bind(self.arguments)
        except Exception as error:
            raise forms.ValidationError(Outcome.of_error(error).text) from None

    def _is_untouched(self, name: str) -> bool:
        field = self.fields[name]
        shown = field.prepare_value(field.initial)
        return _with_newlines(self[name].data or "") == _with_newlines("" if shown is None else str(shown))


class TextField(forms.CharField):
    widget = forms.Textarea({"rows": 1})


class JsonField(forms.JSONField):
    empty_values = [None, ""]

    def prepare_value(self, value: object) -> str:
        return "" if value is None else super().prepare_value(value)


def _values_of(tool: Tool, arguments: str) -> Json | None:
    if tool.freeform:
        return dict.fromkeys(tool.parameters["properties"], arguments)
    try:
        return decode_object(arguments)
    except BadArguments:
        imported = structure(arguments)
        return imported if isinstance(imported, dict) else None


def _with_newlines(text: str) -> str:
    """A browser sends every kind of line end in a text box as CR LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _field(name: str, schema: Json, required: bool, initial: object) -> forms.Field:
    kinds = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
    plain = kinds[0] if len(kinds) == 1 else {}
    common: Json = {
        "label": f"{name} *" if required else name,
        "required": required,
        "initial": initial,
        "help_text": _help(schema),
    }
    # A logged value that does not fit its kind of field, such as "5" for a number, is shown as JSON.
    options = plain.get("enum") or (plain.get("type") == "boolean" and [True, False])
    if options:
        choices = {json.dumps(option): str(option) for option in options}
        if initial is None or json.dumps(initial) in choices:
            common["initial"] = None if initial is None else json.dumps(initial)
            return forms.TypedChoiceField(
                choices={"": _("(not set)"), **choices}, coerce=json.loads, **common
            )
    elif plain.get("type") == "integer" and type(initial) in (int, NoneType):
        return forms.IntegerField(**common)
    elif plain.get("type") == "number" and type(initial) in (int, float, NoneType):
        return forms.FloatField(**common)
    elif plain.get("type") == "string" and type(initial) in (str, NoneType):
        return TextField(strip=False, **common)
    return JsonField(widget=forms.Textarea({"rows": 3, "placeholder": json.dumps(_example(plain))}), **common)


def _example(schema: Json) -> object:
    if schema.get("type") == "object":
        return {name: _example(inner) for name, inner in schema.get("properties", {}).items()}
    return [_example(schema["items"])] if schema.get("type") == "array" else schema.get("type", "…")


def _help(schema: Json) -> str:
    return escape(schema.get("description", ""))  # Django prints help texts as HTML
