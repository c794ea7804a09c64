"""The one filter behind the log, the dashboard and the exports. Its fields are the URL's parameters."""

import copy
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
from django.forms.utils import flatatt
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from conversations import toolbox
from conversations.models import Assistant, Conversation, ToolCall, Turn, flags
from conversations.models.log_indexes import SLOW_MS
from conversations.review import comparisons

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
EXACT = ("status", "origin", "failure", "rating")
WILDCARD = re.compile(r"\*(.+)\*")
QUOTED = re.compile(r'["“]([^"]+)["”]')
# In a link, an empty value would mean any.
EMPTY = "(empty)"
# The filters that have a place of their own on the page, and those that say nothing about a call.
IN_SIGHT = {"when", "status", "tool", "q"}
NOT_ABOUT_CALLS = {"when", "since", "until", "user", "assistant"}
ABOUT_ANSWERS_TOO = NOT_ABOUT_CALLS | {"flag", "verdict", "model", "conversation"}


def _label(value: str) -> str:
    return _("Any “%s” tool") % value[1:-1] if WILDCARD.fullmatch(value) else value


def _tools_matching(tool: str) -> list[str]:
    if part := WILDCARD.fullmatch(tool):
        return [name for name in ToolCall.values_in_use("name") if part[1].lower() in name.lower()]
    return _or_empty(tool)


def _searching(text: str) -> list[Q]:
    """Quotation marks make plain text of what looks like a condition."""
    if conditions := comparisons.parse(text):
        return conditions
    words = quoted[1] if (quoted := QUOTED.fullmatch(text)) else text
    spellings = comparisons.spellings_of(words)
    found = [(f"{part}__holds", each) for part in ("arguments", "output") for each in spellings]
    return [Q(*found, _connector=Q.OR)]


def _or_empty(value: str) -> list[str]:
    return [value, ""] if value == EMPTY else [value]


class Moment(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"})
    default_validators = [MinValueValidator(EARLIEST), MaxValueValidator(LATEST)]


class LongSelect(forms.Select):
    """The stock widget renders two templates an option, which with 200 users is most of the page's time."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = ((key, " selected" if key == value else "", label) for key, label in self.choices)
        listed = format_html_join("", '<option value="{}"{}>{}</option>', options)
        return format_html('<select name="{}"{}>{}</select>', name, flatatt(self.attrs), listed)


class LogFilter(forms.Form):
    when = forms.ChoiceField(label=_("Time"), choices=PERIODS, widget=LongSelect({"aria-label": _("Time")}))
    status = forms.ChoiceField(
        label=_("Status"),
        choices=[("", _("Any status")), *ToolCall.Status.choices],
        widget=LongSelect({"aria-label": _("Status")}),
    )
    tool = forms.CharField(label=_("Tool"), widget=LongSelect({"aria-label": _("Tool")}), strip=False)
    q = forms.CharField(label=_("Search arguments and output"), max_length=500)
    user = forms.CharField(label=_("User"), widget=LongSelect)
    assistant = forms.CharField(label=_("Assistant"), widget=LongSelect)
    model = forms.CharField(label=_("Model"), widget=LongSelect)
    slower = forms.FloatField(label=_("At least (ms)"), min_value=0)
    flag = forms.ChoiceField(label=_("Flag"), choices=[ANY, ("any", _("Flagged")), *flags.LABELS.items()])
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

    def __init__(self, query: Any, usual_period: str = "week") -> None:
        given = {name: query[name] for name in self.base_fields if query.get(name)}
        self.given = dict(given)
        is_custom = "since" in given or "until" in given
        super().__init__(
            {"status": "", "tool": "", "when": usual_period} | given | ({"when": ""} if is_custom else {})
        )
        when: Any = self.fields["when"]
        when.choices = [*PERIODS, *([("", _("Chosen dates"))] if is_custom else [])]
        for field in self.fields.values():
            field.required = False
        self.is_valid()

    def clean_q(self) -> str:
        text: str = self.cleaned_data["q"]
        comparisons.parse(text)
        return text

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
                ("", _("Any tool")) if name == "tool" else ANY,
                *((v, _label(v)) for v in dict.fromkeys([*values, self.given.get(name)]) if v),
            ]

    @property
    def more_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in IN_SIGHT]

    @property
    def fields_beside_calls(self) -> list[forms.BoundField]:
        """For a list of something else: those that apply to it, and any that a link has brought."""
        shown = (NOT_ABOUT_CALLS | self.given.keys()) - {"when"}
        return [field for field in self if field.name in shown]

    @property
    def fields_for_conversations(self) -> list[forms.BoundField]:
        shown = {"flag", "verdict", *(field.name for field in self.fields_beside_calls)}
        return [field for field in self if field.name in shown]

    @property
    def is_about_calls(self) -> bool:
        """Otherwise it also takes in the conversations that made none."""
        return bool(self.errors or self.given.keys() - NOT_ABOUT_CALLS)

    @property
    def about_flags(self) -> str:
        """The part of the query that goes along from the calls to their conversations."""
        kept = ("flag", "verdict") if "flag" in self.given else ()
        return urlencode({name: self.given[name] for name in kept if name in self.given})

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

    def before(self) -> "LogFilter | None":
        """The same filter for as long a period before. Today is set against yesterday until this time."""
        start, end = self.period
        if start is None or self.errors:
            return None
        end = end or timezone.now()
        shift = timedelta(days=1) if self.cleaned_data["when"] == "today" else end - start
        if shift <= timedelta() or start - EARLIEST < shift:
            return None
        earlier = copy.copy(self)
        earlier.period = (start - shift, end - shift)
        return earlier

    def conversations(self) -> QuerySet[Conversation]:
        if self.is_about_calls:
            with_calls = Q(pk__in=self.calls().values("turn__conversation"))
            return Conversation.objects.filter(with_calls | Q(pk__in=self.answers().values("conversation")))
        found = Conversation.objects.exclude(head=None)  # one without is being imported or erased
        turns = Turn.objects.filter(self.within_period("created_at"))
        if "assistant" in self.given:
            turns = turns.filter(assistant__name=self.given["assistant"])
        if "assistant" in self.given or self.period != (None, None):
            found = found.filter(pk__in=turns.values("conversation"))
        return found.filter(owner__username=self.given["user"]) if "user" in self.given else found

    def answers(self) -> QuerySet[Turn]:
        """The turns whose answer has the flag or the verdict that the filter asks for."""
        flag = self.given.get("flag")
        verdict = self.given.get("verdict")
        is_asked_for = flag in ("any", "unsourced") if flag else verdict in ToolCall.Verdict.values
        if not is_asked_for or self.given.keys() - ABOUT_ANSWERS_TOO:
            return Turn.objects.none()
        found = self.turns().filter(unsourced__gt=0) if flag else self.turns()
        return found.filter(verdict=verdict.replace("none", "")) if verdict else found

    def turns(self) -> QuerySet[Turn]:
        """By the filters that say nothing about a call."""
        if self.errors:
            return Turn.objects.none()
        lookups = {
            "user": "conversation__owner__username",
            "assistant": "assistant__name",
            "model": "answered_by",
            "conversation": "conversation",
        }
        chosen = {lookup: self.cleaned_data[name] for name, lookup in lookups.items() if name in self.given}
        return Turn.objects.filter(self.within_period("created_at"), **chosen)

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
        if data["model"]:
            found.append(Q(model__in=_or_empty(data["model"])))
        if data["user"]:
            found.append(Q(user__in=list(User.objects.filter(username=data["user"]))))
        if data["assistant"]:
            found.append(Q(assistant__in=list(Assistant.objects.filter(name=data["assistant"]))))
        if data["conversation"]:
            turns = Turn.objects.filter(conversation=data["conversation"])
            found.append(Q(turn__in=list(turns.values_list("pk", flat=True))))
        if data["verdict"]:
            found.append(Q(verdict=data["verdict"].replace("none", "")))
        if data["flag"]:
            found.append(Q(flags__gt=0))
        if data["flag"] in flags.LABELS:
            found.append(Q(flags__in=flags.stored_values_with(data["flag"])))
        if data["error"]:
            found.append(Q(error_group__in=_or_empty(data["error"])))
        if data["q"]:
            found += _searching(data["q"])
        if data["slower"] is not None:
            found.append(Q(duration_ms__gte=data["slower"]))
        # These two conditions change no result. They let SQLite use the small index of unusual calls.
        if data["failure"] or data["error"]:
            found.append(Q(status="failed"))
        if (data["slower"] or 0) > SLOW_MS:
            found.append(Q(duration_ms__gte=SLOW_MS))
        return found
