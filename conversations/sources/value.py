"""One id, number, date or time in a text."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

# Equal for two spellings of one value: a number, an id in lower case, or a tuple that begins with its kind.
Key = Hashable
Number = int | float
FLOAT_DIGITS = 15


class Kind(Enum):
    ID = auto()
    NUMBER = auto()
    DATE = auto()
    TIME = auto()


class Unit(Enum):
    NONE = auto()
    MONEY = auto()
    PERCENT = auto()
    TEMPERATURE = auto()
    DURATION = auto()
    MEASURE = auto()
    # Digits that are part of an id, and so no quantity.
    LABEL = auto()


class Marking(IntEnum):
    """When a value that the model wrote gets a mark."""

    NEVER = 0
    IF_FOUND = 1
    ALWAYS = 2


@dataclass(slots=True)
class Value:
    start: int
    end: int
    kind: Kind
    marking: Marking
    # What a source must hold to be this value's, and what this value holds as a source.
    seeks: tuple[Key, ...]
    offers: tuple[Key, ...]
    unit: Unit = Unit.NONE
    is_negative: bool = False
    # Keys of the numbers that round to this one: see `rounded_keys`.
    seeks_rounded: tuple[tuple[str, int, int], ...] = ()
    # A date's year or a time's seconds, which people often leave out.
    detail: int | None = None

    def can_come_from(self, source: "Value") -> bool:
        """For two values with a key in common."""
        if None not in (self.detail, source.detail) and self.detail != source.detail:
            return False
        if Unit.NONE not in (self.unit, source.unit) and self.unit != source.unit:
            return False
        if self.is_negative == source.is_negative or Unit.MONEY in (self.unit, source.unit):
            return True
        # People say that sales fell by 5, where the result says -5. But 5°C is not -5°C.
        return source.is_negative and self.unit != Unit.TEMPERATURE


def rounded_keys(number: Number, exponents: Iterable[int]) -> list[tuple[str, int, int]]:
    """716,997 and 717k share one at exponent 3. The nudge makes 2.675 round up, as on paper."""
    return [
        ("rounded", exponent, int(number / 10.0**exponent + 0.5 + 1e-9))
        for exponent in exponents
        if abs(exponent) <= FLOAT_DIGITS and number < 10**FLOAT_DIGITS
    ]
