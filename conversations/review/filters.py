"""The one filter behind the log, the dashboard and the exports. Its fields are the URL's parameters."""

import json
import re
from collections import Counter
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from conversations import toolbox
from conversations.models import Assistant, ToolCall, Turn
from conversations.models.log_indexes import SLOW_MS

EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = datetime(3000, 1, 1, tzinfo=UTC)
ANY = ("", _("Any"))
PERIODS = [
    ("hour", _("Last hour")),
    ("today", _("Today")),
    ("yesterday", _("Yesterday")),
    ("week", _("Last 7 days")),
    ("month", _("Last 30 days")),
    ("all", _("All time")),
]
EXACT = ("status", "model", "origin", "failure", "rating")
WILDCARD = re.compile(r"\*(.+)\*")


def _label(value: str) -> str:
    return _("Any “%s” tool") % value[1:-1] if WILDCARD.fullmatch(value) else value


def _tools_matching(tool: str) -> list[str]:
    if part := WILDCARD.fullmatch(tool):
        return [name for name in ToolCall.values_in_use("name") if part[1].lower() in name.lower()]
    return [tool]


def _containing(text: str) -> Q:
    spellings = {text, json.dumps(text)[1:-1]}  # JSON may spell 北京 as \u5317\u4eac
    found = [(f"{part}__icontains", each) for part in ("arguments", "output") for each in spellings]
    return Q(*found, _connector=Q.OR)


class Moment(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"})
    default_validators = [MinValueValidator(EARLIEST), MaxValueValidator(LATEST)]


class LongSelect(forms.Select):
    """The stock widget renders two templates an option, which with 200 users is most of the page's time."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = ((key, " selected" if key == value else "", label) for key, label in self.choices)
        listed = format_html_join("", '<option value="{}"{}>{}</option>', options)
        return format_html('<select name="{}">{}</select>', name, listed)


class LogFilter(forms.Form):
    when = forms.ChoiceField(label=_("Time"), choices=PERIODS, widget=forms.RadioSelect)
    status = forms.ChoiceField(
        label=_("Status"), choices=[ANY, *ToolCall.Status.choices], widget=forms.RadioSelect
    )
    tool = forms.CharField(label=_("Tool"), widget=forms.RadioSelect, strip=False)
    q = forms.CharField(label=_("Search arguments and output"), max_length=500)
    user = forms.CharField(label=_("User"), widget=LongSelect)
    assistant = forms.CharField(label=_("Assistant"), widget=LongSelect)
    model = forms.CharField(label=_("Model"), widget=LongSelect)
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
            "assistant": list(Assistant.objects.order_by("name").values_list("name", flat=True)),
            "model": ToolCall.values_in_use("model"),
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

    @cached_property
    def period(self) -> tuple[datetime | None, datetime | None]:
        """Days begin at midnight in the viewer's time zone. An export keeps the period that it began with."""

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

    def within_period(self, field: str, since: datetime = EARLIEST, until: datetime = LATEST) -> Q:
        """One range, with both ends: given one end or several, SQLite may read far more of the log."""
        start, end = self.period
        return Q(**{f"{field}__gte": max(start or since, since), f"{field}__lt": min(end or until, until)})

    def calls(self, since: datetime = EARLIEST, until: datetime = LATEST) -> QuerySet[ToolCall]:
        """`since` and `until` narrow the filter's own period."""
        if self.errors:  # ignoring a bad value would show more than was asked for
            return ToolCall.objects.none()
        return ToolCall.objects.filter(self.within_period("created_at", since, until), *self._conditions)

    @cached_property
    def _conditions(self) -> list[Q]:
        """With values in place of joins and patterns, a query keeps to one of the log's indexes."""
        data = self.cleaned_data
        found = [Q(**{name: data[name]}) for name in EXACT if data[name]]
        if data["tool"]:
            found.append(Q(name__in=_tools_matching(data["tool"])))
        if data["user"]:
            found.append(Q(user__in=list(User.objects.filter(username=data["user"]))))
        if data["assistant"]:
            found.append(Q(assistant__in=list(Assistant.objects.filter(name=data["assistant"]))))
        if data["conversation"]:
            turns = Turn.objects.filter(conversation=data["conversation"])
            found.append(Q(turn__in=list(turns.values_list("pk", flat=True))))
        if data["verdict"]:
            found.append(Q(verdict=data["verdict"].replace("none", "")))
        if data["error"]:
            found.append(Q(error_group=data["error"]))
        if data["q"]:
            found.append(_containing(data["q"]))
        if data["slower"] is not None:
            found.append(Q(duration_ms__gte=data["slower"]))
        # These two conditions change no result. They let SQLite use the small index of unusual calls.
        if data["failure"] or data["error"]:
            found.append(Q(status="failed"))
        if (data["slower"] or 0) > SLOW_MS:
            found.append(Q(duration_ms__gte=SLOW_MS))
        return found
