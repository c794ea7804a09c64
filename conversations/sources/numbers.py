"""Amounts and measurements: 899.00, ¥899, 716,997, 717k, 71.7万, 18%."""

import re
from decimal import Decimal

from conversations.sources import chinese_numerals, moments
from conversations.sources.number_patterns import BEFORE, EXPONENTS, HEDGE_AFTER, NAME_BEFORE, NUMBER
from conversations.sources.value import Key, Kind, Marking, Number, Unit, Value, rounded_keys

SMALL_COUNT = 10
# A bare number under this is too common to call a figure.
LEAST_FIGURE = 100
YEARS = range(1900, 2101)


def read(text: str, start: int, since: int) -> Value | None:
    """`start` is at the first digit. A sign or a currency may stand between `since` and it."""
    if (match := NUMBER.match(text, start)) is None:
        return None
    before = BEFORE.search(text, max(since, start - 20), start)
    assert before  # every part of it is optional
    unit = Unit.__members__.get(match.lastgroup or "", Unit.NONE)
    scale = (match["scale"] or "").strip()
    if before["currency"] or match["code"]:
        scale = "m" if match["MEASURE"] == "m" and not match["gap"] else scale
        unit = Unit.MONEY
    written = match["digits"] or str(chinese_numerals.to_int(match["numerals"]))
    number = Decimal(f"{written.replace(',', '')}e{EXPONENTS.get(scale, 0)}")
    is_hedged = bool(before["hedge"] or HEDGE_AFTER.match(text, match.end()))
    value = _quantity(number, unit, _rounding(number, written, bool(scale), is_hedged))
    if match["more"]:  # 310多万 is anything from 310万 to 320万
        exponent = _exponent(number.normalize())
        bounds = (_plain(number), _plain(number) + 10**exponent)
        value.seeks_rounded = tuple(key for bound in bounds for key in rounded_keys(bound, [exponent]))
    value.start = before.start("written")
    value.end = _end_of(match, unit)
    value.is_negative = bool(before["minus"] or before["late_minus"])
    if match["numerals"] and not match["numerals"][0].isascii():
        # 一些, 十分 and 三个 are words, more than figures.
        value.marking = value.marking if unit == Unit.MONEY and number > SMALL_COUNT else Marking.NEVER
    elif unit == Unit.NONE and not scale and written.isdigit():
        _read_as_a_label_too(value, written)
    if unit == Unit.NONE and value.marking and NAME_BEFORE.search(text, max(since, start - 10), start):
        value.marking = Marking.IF_FOUND
    return value


def scaled(number: Number, exponent: int) -> Number:
    """Exactly: 4249 cents are the 42.49 that a text gives."""
    return _plain(Decimal(repr(number)).scaleb(exponent))


def of_json(number: Number) -> Value:
    exact = Decimal(repr(abs(number)))
    value = _quantity(exact, Unit.NONE, _exponent(exact))
    value.seeks = (abs(number),)
    value.end = len(repr(number))
    value.is_negative = number < 0
    return value


def _quantity(number: Decimal, unit: Unit, rounding: int | None) -> Value:
    keys = [_plain(number)]
    exponents = [] if rounding is None else [rounding]
    rounded = rounded_keys(keys[0], exponents)
    if unit == Unit.PERCENT and keys[0] % 100:
        keys.append(_plain(number.scaleb(-2)))
        rounded += rounded_keys(keys[1], [exponent - 2 for exponent in exponents])
    marking = _marking(number, unit)
    return Value(0, 0, Kind.NUMBER, marking, tuple(keys), tuple(keys), unit, seeks_rounded=tuple(rounded))


def _plain(number: Decimal) -> Number:
    """A long id must stay exact, and a fraction must equal the float that JSON gives."""
    return int(number) if number == number.to_integral_value() else float(number)


def _exponent(number: Decimal) -> int:
    return int(number.as_tuple().exponent)


def _rounding(number: Decimal, written: str, is_scaled: bool, is_hedged: bool) -> int | None:
    """The last place that the writer vouches for. 3万 alone could stand for too many numbers."""
    significant = len(number.normalize().as_tuple().digits)
    if is_scaled:
        return _exponent(number) if is_hedged or len(written) > 1 else None
    is_round = "." not in written and (is_hedged or (written.endswith(",000") and significant > 2))
    if is_round:
        return _exponent(number.normalize())
    return _exponent(number)


def _marking(number: Decimal, unit: Unit) -> Marking:
    is_whole = _exponent(number) >= 0
    if unit in (Unit.NONE, Unit.DURATION) and is_whole and number <= SMALL_COUNT:
        return Marking.NEVER
    if not number:
        return Marking.IF_FOUND if unit == Unit.TEMPERATURE else Marking.NEVER
    is_common = is_whole and (
        (unit == Unit.NONE and number < LEAST_FIGURE) or (unit == Unit.PERCENT and number == 100)
    )
    return Marking.IF_FOUND if is_common else Marking.ALWAYS


def _end_of(match: re.Match[str], unit: Unit) -> int:
    """A unit's sign is part of the value. A word after it is not."""
    name = match.lastgroup or ""
    if name not in Unit.__members__:
        return match.end()
    is_sign = not match[name][0].isalpha() or (not match["gap"] and match[name].isascii())
    return match.end() if is_sign else match.start("gap")


def _read_as_a_label_too(value: Value, digits: str) -> None:
    if len(digits) == 4 and int(digits) in YEARS:
        value.marking = Marking.NEVER
    also: tuple[Key, ...] = (("tail", digits[-4:]),) if len(digits) >= 4 else ()
    if len(digits) == 8 and int(digits[:4]) in YEARS:
        also += moments.day_keys(int(digits[4:6]), int(digits[6:]))
    value.offers += also
