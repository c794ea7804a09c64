"""A form made from a tool's schema."""

import json
from typing import Any

from django import forms
from django.utils.html import escape
from django.utils.translation import gettext_lazy as _

from conversations.llm.literals import structure
from conversations.llm.request import Json
from tools.definition import Tool
from tools.execution import Outcome


class ArgumentsForm(forms.Form):
    def __init__(self, tool: Tool, data: Any = None, arguments: str = "") -> None:
        super().__init__(data, prefix="argument", label_suffix="")
        self.tool, self.arguments = tool, ""
        known = (
            dict.fromkeys(tool.parameters["properties"], arguments) if tool.freeform else structure(arguments)
        )
        for name, schema in tool.parameters["properties"].items():
            value = known.get(name) if isinstance(known, dict) else schema.get("default")
            self.fields[name] = _field(name, schema, name in tool.parameters.get("required", []), value)

    def clean(self) -> None:
        if self.errors:
            return
        given = {
            name: value for name, value in self.cleaned_data.items() if value is not None and value != ""
        }
        given = {name: v.replace("\r\n", "\n") if isinstance(v, str) else v for name, v in given.items()}
        self.arguments = (
            "".join(given.values()) if self.tool.freeform else json.dumps(given, ensure_ascii=False)
        )
        try:
            self.tool.bind(self.arguments)
        except Exception as error:
            raise forms.ValidationError(Outcome.of_error(error).text) from None


class JsonField(forms.JSONField):
    empty_values = [None, ""]

    def prepare_value(self, value: object) -> str:
        return "" if value is None else super().prepare_value(value)


def _field(name: str, schema: Json, required: bool, initial: object) -> forms.Field:
    kinds = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
    plain = kinds[0] if len(kinds) == 1 else {}
    common: Json = {
        "label": f"{name} *" if required else name,
        "required": required,
        "initial": initial,
        "help_text": _help(schema),
    }
    if options := plain.get("enum") or (plain.get("type") == "boolean" and [True, False]):
        common["initial"] = json.dumps(initial)
        choices = [("", _("(not set)")), *((json.dumps(option), str(option)) for option in options)]
        return forms.TypedChoiceField(choices=choices, coerce=json.loads, **common)
    match plain.get("type"):
        case "integer":
            return forms.IntegerField(**common)
        case "number":
            return forms.FloatField(**common)
        case "string":
            return forms.CharField(widget=forms.Textarea({"rows": 1}), strip=False, **common)
    return JsonField(widget=forms.Textarea({"rows": 3, "placeholder": json.dumps(_example(plain))}), **common)


def _example(schema: Json) -> object:
    if schema.get("type") == "object":
        return {name: _example(inner) for name, inner in schema["properties"].items()}
    return [_example(schema["items"])] if schema.get("type") == "array" else schema.get("type", "…")


def _help(schema: Json) -> str:
    return escape(schema.get("description", ""))  # Django prints help texts as HTML
