"""A chart's axis of values, with round ticks, and numbers written so that none misleads."""

import math
from decimal import Decimal

TICKS = 4
SUFFIXES = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"))


class Scale:
    def __init__(self, values: list[float], from_zero: bool) -> None:
        exact = [_as_written(value) for value in [*values, *([0] if from_zero or not values else [])]]
        low = min(exact)
        high = max(exact)
        if low == high:  # a flat line goes in the middle
            margin = abs(high) / 10 or Decimal(1)
            low -= 0 if from_zero else margin
            high += margin
        self.step = _round_step((high - low) / TICKS)
        if all(value == int(value) for value in exact):
            self.step = max(self.step, Decimal(1))
        self.ticks = [
            n * self.step for n in range(math.floor(low / self.step), math.ceil(high / self.step) + 1)
        ]

    def share(self, value: float) -> float:
        """How far up the axis it lies, from 0 to 1."""
        return float((_as_written(value) - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]))

    def label(self, tick: Decimal) -> str:
        """Shortened only where that loses nothing."""
        largest = max(abs(self.ticks[0]), abs(self.ticks[-1]))
        for size, suffix in SUFFIXES:
            if tick and max(size, 10_000) <= largest < 10**15 and self.step * 10 >= size:
                return in_full(tick / size) + suffix
        return in_full(tick)


def in_full(number: float | Decimal) -> str:
    exact = _as_written(number)
    return f"{exact:,f}" if not exact or -7 <= exact.adjusted() < 15 else f"{exact:e}"


def _as_written(number: float | Decimal) -> Decimal:
    """Without a float's noise, which would set 0.1 + 0.2 apart from 0.3."""
    return Decimal(f"{number:.15g}").normalize()


def _round_step(rough: Decimal) -> Decimal:
    power = Decimal(10) ** rough.adjusted()
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
