"""A call, as templates/turn/call.html needs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.urls import reverse
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from conversations import toolbox
from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.models import ToolCall
from conversations.models.attachment import IMAGE_TYPES
from conversations.models.tool_call import PREVIEW_CHARS
from conversations.presenters import briefs, titles, values
from conversations.presenters.charts import ChartLayout, chart_of_records
from conversations.sources.marks import without_a_source

PAGE_CHARS = 40_000
# A chart with more points is drawn only when its call is opened.
MAX_POINTS_IN_PAGE = 40


@dataclass
class ValuePresenter:
    """A call's arguments or output. `text` is what was loaded, and `shown` how much goes in the page."""

    call: ToolCall
    part: str
    text: str
    length: int
    shown: int = PREVIEW_CHARS

    @cached_property
    def data(self) -> Any:
        return structure(self.text) if len(self.text) >= self.length else None

    @cached_property
    def formatted(self) -> SafeString | None:
        marks = self.call.marks if self.part == "arguments" else None
        return None if self.data is None else values.formatted(self.data, marks=marks)

    @property
    def raw(self) -> str:
        return self.text[: self.shown] if self.is_cut else values.readable(self.text)

    @property
    def is_cut(self) -> bool:
        return self.length > self.shown

    @property
    def url(self) -> str:
        return reverse("call-value", args=[self.call.pk, self.part])

    @cached_property
    def chart(self) -> ChartLayout | None:
        chart = self._chart_data or (chart_of_records(self.data) if self.part == "output" else None)
        return ChartLayout(chart) if chart else None

    @property
    def first_view(self) -> str:
        if self._chart_data:
            return "chart"
        return "formatted" if self.formatted else "raw"

    @property
    def has_large_chart(self) -> bool:
        chart = self._chart_data
        return chart is not None and len(chart["labels"]) * len(chart["series"]) > MAX_POINTS_IN_PAGE

    @property
    def _chart_data(self) -> Json | None:
        return (self.call.extras or {}).get("chart") if self.part == "output" else None


@dataclass
class CallPresenter:
    call: ToolCall
    start: int | None = None
    shown: int = PREVIEW_CHARS
    # When a person approved or denied it, on the same timeline as `start`.
    decided: int | None = None
    # Its place among its turn's calls, by which marks point to it.
    number: int | None = None

    @cached_property
    def dom_id(self) -> str:
        return (
            f"call-{self.call.round_id}-{self.call.position}" if self.call.round_id else f"run-{self.call.pk}"
        )

    @property
    def is_settled(self) -> bool:
        return self.call.pk is not None and not self.call.is_open

    @property
    def status_label(self) -> str:
        if self.call.status == "streaming":
            return _("Being written")
        return str(ToolCall.Status(self.call.status).label)

    @property
    def can_run_again(self) -> bool:
        return self.call.name in toolbox.everything()

    @property
    def title(self) -> str:
        return titles.title_of(self.call.name)

    @property
    def brief(self) -> str:
        return briefs.of_arguments(self.call.arguments)

    @cached_property
    def outcome(self) -> str:
        return briefs.of_outcome(self.call)

    @cached_property
    def unsourced(self) -> list[str]:
        return without_a_source(self.call.marks)

    @property
    def parts(self) -> list[ValuePresenter]:
        call = self.call
        parts = [
            ValuePresenter(call, "arguments", call.arguments[: self.shown], len(call.arguments), self.shown)
        ]
        if call.output_chars:
            parts.append(ValuePresenter(call, "output", call.preview, call.output_chars, self.shown))
        return parts

    @property
    def all_arguments(self) -> SafeString:
        """Whoever approves a call sees every character of it."""
        value = None if self.call.freeform else structure(self.call.arguments)
        return values.formatted(value or self.call.arguments or {}, complete=True, marks=self.call.marks)

    @property
    def files(self) -> list[Json]:
        return [
            file
            | {
                "is_image": file["type"] in IMAGE_TYPES,
                "url": file.get("url") or reverse("file", args=[file["id"]]),
            }
            for file in (self.call.extras or {}).get("files", [])
        ]

    @property
    def left_out(self) -> list[Json]:
        """Files that the tool returned and that there was no room for."""
        return list((self.call.extras or {}).get("left_out", []))

    @property
    def is_cut(self) -> bool:
        return bool((self.call.extras or {}).get("is_cut"))

    @property
    def is_incomplete(self) -> bool:
        return bool(self.left_out or self.is_cut)

    @property
    def has_files_or_losses(self) -> bool:
        return bool(self.files or self.is_incomplete)

    @property
    def earlier_runs(self) -> list[Json]:
        return [
            run
            | {"arguments": values.readable(run["arguments"]), "label": ToolCall.Status(run["status"]).label}
            for run in (self.call.repeats or {}).get("runs", [])
        ]

    @property
    def credit(self) -> list[str] | None:
        credit = (self.call.extras or {}).get("credit")
        return credit if credit and str(credit[-1]).startswith(("https://", "http://")) else None
