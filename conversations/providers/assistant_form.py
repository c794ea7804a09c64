import copy
import hashlib
import json
from typing import TYPE_CHECKING, Any, Self

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from conversations import toolbox
from conversations.llm.request import GENERAL_CHOICES, Json
from conversations.llm.text import clean_json
from conversations.models import Assistant, Provider
from conversations.presenters.titles import title_of
from conversations.providers.provider_form import MODEL_INPUT
from tools import schemas

if TYPE_CHECKING:
    AssistantModelForm = forms.ModelForm[Assistant]
else:
    AssistantModelForm = forms.ModelForm

HOSTED_TOOLS: dict[str, Json] = {
    "web_search": {"type": "web_search"},
    "code_interpreter": {"type": "code_interpreter", "container": {"type": "auto"}},
}
RESERVED_OPTIONS = {
    *("model", "messages", "input", "instructions", "tools", "tool_choice", "functions", "n"),
    *("stream", "stream_options", "store", "previous_response_id", "conversation", "background"),
}


class AssistantForm(AssistantModelForm):
    # A digest of the assistant as it was when the form was drawn.
    seen = forms.CharField(required=False, widget=forms.HiddenInput)
    tools = forms.MultipleChoiceField(
        label=_("Tools"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_(
            "Offered to all of this assistant's users. MCP tools reach non-staff users only this way."
        ),
    )
    tool_choice = forms.ChoiceField(label=_("Default tool choice"))
    hosted_tools = forms.MultipleChoiceField(
        label=_("Tools that the provider runs"),
        required=False,
        choices=[("web_search", _("Web search")), ("code_interpreter", _("Code interpreter"))],
        widget=forms.CheckboxSelectMultiple,
        help_text=_("For providers on the Responses API."),
    )

    class Meta:
        model = Assistant
        fields = [
            "name",
            "description",
            "greeting",
            "provider",
            "model",
            "system_prompt",
            "prompt_is_private",
            "all_tools",
            "tools",
            "tool_choice",
            "hosted_tools",
            "options",
            "answer_schema",
            "starters",
            "is_default",
            "is_active",
        ]
        widgets = {"model": MODEL_INPUT, "system_prompt": forms.Textarea({"rows": 16})} | {
            name: forms.Textarea({"rows": 3}) for name in ("options", "answer_schema", "starters")
        }
        help_texts = {
            "description": _("One line on what it is for, shown on its empty page."),
            "greeting": _("The heading of its empty page. The model does not see it."),
            "system_prompt": _(
                "{{date}}, {{weekday}}, {{user}} and {{time_zone}} are filled in for each message."
            ),
            "prompt_is_private": _("Only reviewers can then see the requests in the inspector."),
            "options": _('A JSON object added to each request, such as {"temperature": 0.2}.'),
            "answer_schema": _("If given, the final answer must be JSON that fits it, and is shown as data."),
            "starters": _("One per line."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A tool stays listed while its file is broken or its server away, so that saving does not drop it.
        names = list(dict.fromkeys([*toolbox.everything(), *self.instance.tools]))
        fields: dict[str, Any] = self.fields
        fields["tools"].choices = [(name, f"{title_of(name)} ({name})") for name in names]
        fields["all_tools"].widget.attrs["data-covered"] = " ".join(toolbox.covered_by_all_tools())
        fields["tool_choice"].choices = [(name, name) for name in (*GENERAL_CHOICES, *names)]
        self.initial["hosted_tools"] = [tool["type"] for tool in self.instance.hosted_tools]
        stored = json.dumps([self.initial, self.instance.archived_at], default=str, sort_keys=True)
        self.initial["seen"] = hashlib.sha256(stored.encode()).hexdigest()
        usable = [provider.pk for provider in Provider.objects.all() if provider.is_available]
        fields["provider"].queryset = Provider.objects.filter(
            pk__in=[*usable, self.instance.provider_id or 0], archived_at=None
        )

    @classmethod
    def for_a_test(cls, data: QueryDict) -> Self:
        """What was typed, on an assistant that is never saved, so that its name does not matter."""
        form = cls(data)
        for name in ("name", "seen"):
            del form.fields[name]
        fields: dict[str, Any] = form.fields
        fields["tools"].choices += [(name, name) for name in data.getlist("tools")]  # its server may be away
        fields["tool_choice"].required = False
        return form

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Assistant.objects.filter(name=name, archived_at=None).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(_("Another assistant has this name."))
        return name

    def clean_hosted_tools(self) -> list[Json]:
        provider = self.cleaned_data.get("provider")
        chosen = self.cleaned_data["hosted_tools"]
        if chosen and provider and provider.wire_format != "responses":
            raise forms.ValidationError(_("These need a provider on the Responses API."))
        return [HOSTED_TOOLS[name] for name in chosen]

    def clean_options(self) -> Json:
        options = self.cleaned_data["options"] or {}
        if not isinstance(options, dict) or options != clean_json(options):
            raise forms.ValidationError(_("Give a JSON object."))
        if isinstance(options.get("extra_body"), dict):  # the SDK's name for fields that go in as they are
            options |= options.pop("extra_body")
        if reserved := sorted(RESERVED_OPTIONS & options.keys()):
            raise forms.ValidationError(_("Tracechat sets these itself: %s") % ", ".join(reserved))
        if not isinstance(options.get("include", []), list):
            raise forms.ValidationError(_('"include" must be a list.'))
        return options

    def clean_answer_schema(self) -> str:
        from jsonschema import Draft202012Validator, SchemaError

        text: str = self.cleaned_data["answer_schema"]
        try:
            schema = json.loads(text or "{}")
            Draft202012Validator.check_schema(schema)
        except (ValueError, SchemaError) as error:
            raise forms.ValidationError(
                _("This is not a JSON Schema: %s") % getattr(error, "message", error)
            ) from None
        if isinstance(schema, dict) and schema.keys() & {"json_schema", "schema"}:
            raise forms.ValidationError(_('Give only the value of "schema", without what is around it.'))
        if text and not (isinstance(schema, dict) and "type" in schema):
            raise forms.ValidationError(_('The schema needs a "type", usually "object".'))
        if dangling := schemas.dangling_references(schema):
            raise forms.ValidationError(_("The schema refers to %s, which is not in it.") % dangling[0])
        return text

    def clean(self) -> None:
        super().clean()
        self._check_that_nobody_saved_meanwhile()
        data = self.cleaned_data
        provider = data.get("provider")
        choice = data.get("tool_choice") or "auto"
        if provider and provider.kind != Provider.Kind.ENVIRONMENT and not data.get("model"):
            self.add_error("model", _("Choose a model, or type its name."))
        offered = list(data.get("tools", []))
        if data.get("all_tools"):
            offered += toolbox.covered_by_all_tools()
        can_be_met = choice in ("auto", "none", *offered) or (choice == "required" and offered)
        if not can_be_met:
            self.add_error("tool_choice", _("This needs a tool that the assistant offers."))

    def _check_that_nobody_saved_meanwhile(self) -> None:
        """An old form would undo their change, which may have been to take a tool away."""
        if self.cleaned_data.get("seen", "") in ("", self.initial["seen"]):
            return
        differing = ", ".join(str(self[name].label) for name in self.changed_data if name != "seen")
        message = _(
            "Someone else has changed this assistant. Saving again would replace what is now stored in: %s."
        )
        self.add_error(None, message % (differing or "—"))
        shown_again: Any = copy.copy(self.data)
        shown_again["seen"] = self.initial["seen"]
        self.data = shown_again
