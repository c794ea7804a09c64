"""The one filter behind the log, the dashboard and the exports. Its fields are the URL's parameters."""

import json
import re
from collections import Counter
from datetime import UTC, datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from conversations import toolbox
from conversations.models import Assistant, ToolCall

ANY = ("", _("Any"))
PERIODS = [
    ("hour", _("Last hour")),
    ("today", _("Today")),
    ("yesterday", _("Yesterday")),
    ("week", _("Last 7 days")),
    ("month", _("Last 30 days")),
    ("all", _("All time")),
]
LOOKUPS = {
    "status": "status",
    "user": "user__username",
    "assistant": "assistant",
    "model": "model",
    "origin": "origin",
    "failure": "failure",
    "error": "error_group",
    "conversation": "turn__conversation",
    "slower": "duration_ms__gte",
    "rating": "turn__rating",
}


def _label(value: str) -> str:
    return _("Any “%s” tool") % value[1:-1] if re.fullmatch(r"\*.+\*", value) else value


class Moment(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"})
    default_validators = [
        MinValueValidator(datetime(1970, 1, 1, tzinfo=UTC)),
        MaxValueValidator(datetime(3000, 1, 1, tzinfo=UTC)),
    ]


class LogFilter(forms.Form):
    when = forms.ChoiceField(label=_("Time"), choices=PERIODS, widget=forms.RadioSelect)
    status = forms.ChoiceField(
        label=_("Status"), choices=[ANY, *ToolCall.Status.choices], widget=forms.RadioSelect
    )
    tool = forms.CharField(label=_("Tool"), widget=forms.RadioSelect)
    q = forms.CharField(label=_("Search arguments and output"), max_length=500)
    user = forms.CharField(label=_("User"), widget=forms.Select)
    assistant = forms.CharField(label=_("Assistant"), widget=forms.Select)
    model = forms.CharField(label=_("Model"), widget=forms.Select)
    slower = forms.FloatField(label=_("At least (ms)"), min_value=0)
    verdict = forms.ChoiceField(
        label=_("Verdict"), choices=[ANY, *ToolCall.Verdict.choices, ("none", _("Not reviewed"))]
    )
    rating = forms.ChoiceField(
        label=_("User's rating"), choices=[ANY, ("1", _("Good answer")), ("-1", _("Bad answer"))]
    )
    origin = forms.ChoiceField(label=_("Origin"), choices=[ANY, *ToolCall.Origin.choices])
    failure = forms.ChoiceField(label=_("Kind of failure"), choices=[ANY, *ToolCall.Failure.choices])
    since = Moment(label=_("From"))
    until = Moment(label=_("Until"))
    error = forms.CharField(label=_("Error"), strip=False)
    conversation = forms.UUIDField(label=_("Conversation"))

    def __init__(self, query: Any) -> None:
        given = {name: query[name] for name in self.base_fields if query.get(name)}
        self.given = dict(given)
        is_custom = "since" in given or "until" in given
        super().__init__(
            {"status": "", "tool": "", "when": "week"} | given | ({"when": ""} if is_custom else {})
        )
        for field in self.fields.values():
            field.required = False
        self.is_valid()

    def offer_choices(self) -> None:
        """Only a page needs these. A value from a link is offered too, even if it is no longer in use."""
        assistants = list(Assistant.objects.all())
        used = Counter(
            ToolCall.objects.exclude(failure="unknown_tool")
            .order_by("-pk")
            .values_list("name", flat=True)[:2000]
        )
        tools = list(dict.fromkeys([*(name for name, _count in used.most_common()), *toolbox.everything()]))
        words = Counter(word for name in tools for word in set(re.findall("[a-zA-Z]{4,}", name)))
        known = {
            "tool": [*sorted(f"*{word}*" for word, count in words.most_common(3) if count > 1), *tools],
            "user": list(User.objects.order_by("username").values_list("username", flat=True)),
            "assistant": [assistant.name for assistant in assistants],
            "model": [assistant.model_id for assistant in assistants],
        }
        for name, values in known.items():
            widget: Any = self.fields[name].widget
            widget.choices = [
                ANY,
                *((v, _label(v)) for v in dict.fromkeys([*values, self.given.get(name)]) if v),
            ]

    @property
    def has_details(self) -> bool:
        return bool(self.given.keys() - {"when", "status", "tool", "q"})

    def query(self, **changes: object) -> str:
        return urlencode(
            {name: value for name, value in (self.given | changes).items() if value not in ("", None)}
        )

    def period(self) -> tuple[datetime | None, datetime | None]:
        """Days begin at midnight in the viewer's time zone."""

        def midnight(days_ago: int) -> datetime:
            return timezone.make_aware(datetime.combine(timezone.localdate() - timedelta(days_ago), time()))

        now = timezone.now()
        periods: dict[str, tuple[datetime | None, datetime | None]] = {
            "hour": (now - timedelta(hours=1), None),
            "today": (midnight(0), None),
            "yesterday": (midnight(1), midnight(0)),
            "week": (now - timedelta(days=7), None),
            "month": (now - timedelta(days=30), None),
        }
        return periods.get(
            self.cleaned_data.get("when", ""),
            (self.cleaned_data.get("since"), self.cleaned_data.get("until")),
        )

    def within_period(self, field: str) -> Q:
        bounds = zip(("gte", "lt"), self.period(), strict=True)
        return Q(**{f"{field}__{comparison}": moment for comparison, moment in bounds if moment})

    def calls(self, in_period: bool = True) -> QuerySet[ToolCall]:
        if self.errors:  # ignoring a bad value would show more than was asked for
            return ToolCall.objects.none()
        data = self.cleaned_data
        calls = ToolCall.objects.filter(self.within_period("created_at") if in_period else Q())
        calls = calls.filter(
            **{lookup: data[name] for name, lookup in LOOKUPS.items() if data[name] not in ("", None)}
        )
        if tool := data["tool"]:
            calls = (
                calls.filter(name__contains=tool[1:-1])
                if re.fullmatch(r"\*.+\*", tool)
                else calls.filter(name=tool)
            )
        if data["verdict"]:
            calls = calls.filter(verdict=data["verdict"].replace("none", ""))
        # JSON may spell 北京 as \u5317\u4eac.
        spellings = {data["q"], json.dumps(data["q"])[1:-1]} if data["q"] else set()
        found = [Q(**{f"{part}__icontains": text}) for part in ("arguments", "output") for text in spellings]
        return calls.filter(Q(*found, _connector=Q.OR))
