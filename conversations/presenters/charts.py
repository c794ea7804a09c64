"""Lays out a line or bar chart for templates/turn/chart.html.

Places are percentages and text is the page's own, so the browser measures the margins at any width.
Lengths here are in em, and only decide what fits.
"""

import math
import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from conversations.llm.literals import with_rows_as_records
from conversations.llm.request import Json
from conversations.presenters.scale import Scale, in_full

# The least room that the marks have on a phone, and in a layout that diagrams.css calls wide.
NARROW = 15
WIDE = 36
GAP = 0.8
LINE_HEIGHT = 1.4
LONG_LABEL = 7
# Past this many points, each is too small to point at, and a series is drawn as one path.
MAX_MARKS = 200
MAX_ROWS = 60
DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})\.[0-9]{1,15}")
# Numbers that name a record, and measure nothing.
LABEL_COLUMN = re.compile(
    r"(?i)(.*_)?(id|no|code|rank|year|quarter|month|week|day|date|hour|年份?|月份?|季度|编号)"
)


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label: str
    value: str
    # A bar's left, top, width and height.
    bar: tuple[float, float, float, float]
    link: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    marks: list[Mark]
    path: str


@dataclass(frozen=True)
class Row:
    """A bar that lies on its side."""

    series: int
    value: str
    start: float
    length: float


class ChartLayout:
    def __init__(self, chart: Json) -> None:
        self.kind: str = chart["kind"]
        self.unit: str = chart["unit"]
        self.labels: list[str] = chart["labels"]
        self.series_names = [name for name, _ in chart["series"]]
        self._columns: list[list[float | None]] = [values for _, values in chart["series"]]
        self._links = chart.get("links")
        self._known = [value for values in self._columns for value in values if value is not None]
        self._scale = Scale(self._known, from_zero=self.kind == "bar")
        self._label_width = max(map(_width, self.labels)) + GAP
        self.is_dense = len(self.labels) * len(self._columns) > MAX_MARKS

    @property
    def is_sideways(self) -> bool:
        """Bars whose labels would not all fit under them."""
        is_few = len(self.labels) <= MAX_ROWS and not self.is_dense
        return self.kind == "bar" and is_few and not self._links and not self._fit(self._label_width, NARROW)

    @property
    def rows(self) -> list[tuple[str, list[Row]]]:
        return [(label, self._rows_at(n)) for n, label in enumerate(self.labels)]

    @property
    def levels(self) -> list[tuple[float, str]]:
        """From the top down."""
        return [
            (self._y(float(tick)), self._scale.label(tick) + self.unit)
            for tick in reversed(self._scale.ticks)
        ]

    @property
    def turns_labels(self) -> bool:
        return self._label_width > LONG_LABEL or (self.kind == "line" and self._loses_a_few_labels)

    @property
    def ticks(self) -> list[tuple[str, bool]]:
        """Each place's label, or none where they would collide, and whether it needs the wide layout."""
        width = LINE_HEIGHT if self.turns_labels else self._label_width
        every = math.ceil(width * len(self.labels) / WIDE)
        on_a_phone = every * math.ceil(width * len(self.labels) / NARROW / every)
        return [("" if n % every else label, n % on_a_phone > 0) for n, label in enumerate(self.labels)]

    @property
    def values_fit(self) -> str:
        """The layout from which each mark has its value written over it, or nothing."""
        if self.is_dense or (self.kind == "line" and self._lines_come_close):
            return ""
        width = max((_width(self._written(value)) for value in self._known), default=0) + GAP / 2
        if self.kind == "bar":
            width *= len(self._columns) / 0.8
        if self._fit(width, NARROW):
            return "narrow"
        return "wide" if self._fit(width, WIDE) else ""

    @property
    def series(self) -> list[Series]:
        return [self._series(number) for number in range(len(self._columns))]

    @property
    def _loses_a_few_labels(self) -> bool:
        return (
            not self._fit(self._label_width, WIDE) and self._fit(LINE_HEIGHT, WIDE) and self._label_width > 4
        )

    @property
    def _lines_come_close(self) -> bool:
        for values in zip(*self._columns, strict=True):
            heights = sorted(self._y(value) for value in values if value is not None)
            if any(higher - lower < 12 for lower, higher in pairwise(heights)):
                return True
        return False

    def _fit(self, each: float, room: float) -> bool:
        return each * len(self.labels) <= room

    def _rows_at(self, n: int) -> list[Row]:
        zero = 100 - self._y(0)
        rows = []
        for number, values in enumerate(self._columns, 1):
            value = values[n]
            end = zero if value is None else 100 - self._y(value)
            written = "—" if value is None else self._written(value)
            rows.append(Row(number, written, round(min(zero, end), 2), round(abs(end - zero), 2)))
        return rows

    def _series(self, number: int) -> Series:
        values = self._columns[number]
        slot = 100 / len(values)
        thickness = min(slot * 0.8, 16) / len(self._columns)
        shift = (number - (len(self._columns) - 1) / 2) * thickness if self.kind == "bar" else 0
        zero = self._y(0)
        marks = []
        path = []
        for n, value in enumerate(values):
            if value is None:
                continue
            x = round((n + 0.5) * slot + shift, 2)
            y = self._y(value)
            left = round(x - thickness / 2, 2)
            if self.kind == "bar":
                path.append(f"M{left} {zero}V{y}h{thickness:.2f}V{zero}z")
            elif n == 0 or values[n - 1] is None:  # a gap stays a gap, and a point between two still shows
                path.append(f"M{x} {y}h.01")
            else:
                path.append(f"L{x} {y}")
            if not self.is_dense:
                bar = (left, min(y, zero), round(thickness, 2), round(abs(y - zero), 2))
                link = self._links[number][n] if self._links else ""
                marks.append(Mark(x, y, self.labels[n], self._written(value), bar, link))
        return Series(self.series_names[number], marks, "".join(path))

    def _y(self, value: float) -> float:
        return round(100 - 100 * self._scale.share(value), 2)

    def _written(self, value: float) -> str:
        return in_full(value) + self.unit


def chart_of_records(data: Any) -> Json | None:
    """For records with one label and one number, alone or as a result's only list."""
    if isinstance(data, dict):
        lists = [value for value in with_rows_as_records(data).values() if isinstance(value, list)]
        data = lists[0] if len(lists) == 1 else None
    if not (
        isinstance(data, list) and 2 <= len(data) <= MAX_ROWS and all(isinstance(row, dict) for row in data)
    ):
        return None
    names = list(data[0])
    if len(names) != 2 or any(row.keys() != set(names) for row in data):
        return None
    for label, amount in (names, names[::-1]):
        kinds = (str, int) if LABEL_COLUMN.fullmatch(label) else (str,)
        are_labels = all(type(row[label]) in kinds for row in data)
        if are_labels and all(_is_number(row[amount]) for row in data) and not LABEL_COLUMN.fullmatch(amount):
            series = [(amount, [float(row[amount]) for row in data])]
            return {
                "kind": "bar",
                "unit": "",
                "labels": [str(row[label])[:100] for row in data],
                "series": series,
            }
    return None


def _is_number(value: object) -> bool:
    """A Decimal comes as text."""
    if isinstance(value, str):
        return bool(DECIMAL.fullmatch(value))
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15


def _width(text: str) -> float:
    return sum(1 if unicodedata.east_asian_width(character) in "WF" else 0.62 for character in text)
