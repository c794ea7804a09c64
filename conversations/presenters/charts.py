"""Lays out a line or bar chart for templates/turn/chart.html."""

import math
from dataclasses import dataclass

from conversations.llm.request import Json

WIDTH = 480
HEIGHT = 170
LEFT = 44
RIGHT = 8
TOP = 18
BOTTOM = 24
LABEL_WIDTH = 56
# Past this many points, each is too small to point at, and a series is drawn as one path.
MAX_MARKS = 200


@dataclass(frozen=True)
class Mark:
    x: str
    y: str
    label: str
    value: str
    bar: tuple[str, str, str, str]
    link: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    marks: list[Mark]
    path: str
    bar_width: str


class ChartLayout:
    def __init__(self, chart: Json, width: int = WIDTH) -> None:
        self.width = width
        self.height = HEIGHT
        self.left = LEFT
        self.kind = chart["kind"]
        self.unit = chart["unit"]
        self.labels = chart["labels"]
        self._chart = chart
        known = [value for _, values in chart["series"] for value in values if value is not None] or [0]
        self._low, self._high = (
            (min(*known, 0), max(*known, 0)) if self.kind == "bar" else (min(known), max(known))
        )
        self._slot = (width - LEFT - RIGHT) / len(self.labels)
        self.shows_values = len(self.labels) * len(chart["series"]) <= width // 30
        self.is_dense = len(self.labels) * len(chart["series"]) > MAX_MARKS
        self.series = [self._series(n, name, values) for n, (name, values) in enumerate(chart["series"])]

    @property
    def series_names(self) -> list[str]:
        return [series.name for series in self.series]

    @property
    def ticks(self) -> list[tuple[str, str]]:
        every = math.ceil(LABEL_WIDTH / self._slot)
        return [(f"{self._x(n):.1f}", label[:12]) for n, label in enumerate(self.labels) if n % every == 0]

    @property
    def levels(self) -> list[tuple[str, str]]:
        return [(f"{self._y(value):.1f}", self._number(value)) for value in {self._low, self._high}]

    def _series(self, number: int, name: str, values: list[float | None]) -> Series:
        series_count = len(self._chart["series"])
        thickness = min(self._slot * 0.8, 60) / series_count
        shift = (number - (series_count - 1) / 2) * thickness if self.kind == "bar" else 0
        zero = self._y(0)
        marks = []
        path = []
        for n, value in enumerate(values):
            if value is None:
                continue
            x = self._x(n) + shift
            y = self._y(value)
            if self.kind == "bar":
                path.append(f"M{x:.1f} {zero:.1f}V{y:.1f}")
            elif n == 0 or values[n - 1] is None:  # a gap stays a gap, and a point between two still shows
                path.append(f"M{x:.1f} {y:.1f}h.1")
            else:
                path.append(f"L{x:.1f} {y:.1f}")
            if not self.is_dense:
                bar = (
                    f"{x - thickness / 2:.1f}",
                    f"{min(y, zero):.1f}",
                    f"{thickness:.1f}",
                    f"{abs(y - zero):.1f}",
                )
                link = self._chart["links"][number][n] if "links" in self._chart else ""
                marks.append(Mark(f"{x:.1f}", f"{y:.1f}", self.labels[n], self._number(value), bar, link))
        return Series(name, marks, "".join(path), f"{thickness:.2f}")

    def _x(self, n: int) -> float:
        return LEFT + (n + 0.5) * self._slot

    def _y(self, value: float) -> float:
        if self._high > self._low:
            share = (value - self._low) / (self._high - self._low)
        else:  # all values are equal: a flat line in the middle, or bars of no height
            share = 0.5 if self.kind == "line" else 0
        return HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM)

    def _number(self, value: float) -> str:
        for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if abs(value) >= max(size, 1e4):
                return f"{value / size:.3g}{suffix}{self.unit}"
        return f"{value:.4g}{self.unit}"
