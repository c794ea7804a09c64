"""Amounts and measurements: 899.00, ¥899, 716,997, 717k, 71.7万, 18%."""

import re
from decimal import Decimal

from conversations.sources import chinese_numerals, moments
from conversations.sources.value import Key, Kind, Marking, Number, Unit, Value, rounded_keys

SMALL_COUNT = 10
# A bare number under this is too common to call a figure.
LEAST_FIGURE = 100
YEARS = range(1900, 2101)

CURRENCY_CODE = r"USD|EUR|GBP|CNY|RMB|JPY|HKD|CAD|AUD|CHF|INR|SGD"
EXPONENTS = {
    "k": 3,
    "K": 3,
    "m": 6,
    "M": 6,
    "B": 9,
    "bn": 9,
    "thousand": 3,
    "million": 6,
    "billion": 9,
    "trillion": 12,
    "百": 2,
    "千": 3,
    "万": 4,
    "百万": 6,
    "千万": 7,
    "亿": 8,
    "万亿": 12,
}
UNITS = {
    Unit.MONEY: rf"(?:{CURRENCY_CODE}|(?i:dollars?|euros?|yuan|yen|bucks))\b|[美欧日港]?元|英镑|块|[€£]",
    Unit.PERCENT: r"%|percent\b|per cent\b",
    Unit.TEMPERATURE: r"°(?: ?[CF]\b)?|[℃℉]|degrees?\b|摄氏度|度",
    Unit.DURATION: (
        r"(?i:ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|days?|nights?|weeks?|months?|years?)\b"
        r"|毫秒|秒|分钟|个?小时|天|个月|个工作日"
    ),
    Unit.MEASURE: (
        r"(?:[kcm]?m|[km]?g|[KMGTk]i?B|[kM]?Wh?|[kMG]?Hz|m[lL]|L|hPa|mAh|mph|lbs?|oz|ft"
        r"|miles?|inch(?:es)?|(?:kilo)?met(?:er|re)s?|(?:kilo)?grams?|lit(?:er|re)s?|pounds?|tons?)\b"
        r"|公斤|千克|公里|千米|千瓦|厘米|毫米|毫升|毫克|平方米|[米克吨斤升瓦]"
    ),
}
UNIT = "|".join(f"(?P<{unit.name}>{pattern})" for unit, pattern in UNITS.items())
SCALE = r"(?:k|K|M|B|bn)\b| ?(?:thousand|[mb]illion|trillion)\b| ?(?:万亿|[千百]?万|亿|千(?![克米瓦])|百)"
DIGITS = r"(?P<digits>(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30}+)(?:\.\d{1,20}+)?+)"
NUMERALS = rf"(?P<numerals>\d{{1,4}}[万亿]\d{{1,4}}+(?:[千百]?万|[千百])?(?!\.\d)|{chinese_numerals.PATTERN})"
NUMBER = re.compile(
    rf"(?P<code>{CURRENCY_CODE})?(?:{NUMERALS}|{DIGITS}(?P<scale>{SCALE})?)"
    rf"(?:(?P<gap>[ -]?)(?:{UNIT})|(?<![A-Za-z0-9])|(?!\w|\.\d))",
    re.ASCII,
)
MINUS = r"(?<![\w%°)-])-|零下 ?"
BEFORE = re.compile(
    r"(?P<hedge>(?i:about|around|roughly|approximately|approx\.|nearly|almost) |[~≈约近] ?|大概|将近)?"
    rf"(?P<written>(?P<minus>{MINUS})?(?P<currency>(?:US|HK|CN)?[$¥€£₹₩] ?|(?:{CURRENCY_CODE}) )?"
    r"(?P<late_minus>(?<=[$¥€£])-)?)\Z",
    re.ASCII,
)
HEDGE_AFTER = re.compile(r" ?左右")


def read(text: str, start: int) -> Value | None:
    """`start` is at the first digit. The value may begin earlier, with a sign or a currency."""
    if (match := NUMBER.match(text, start)) is None:
        return None
    before = BEFORE.search(text, max(0, start - 20), start)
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
    value.start = before.start("written")
    value.end = _end_of(match, unit)
    value.is_negative = bool(before["minus"] or before["late_minus"])
    if match["numerals"] and not match["numerals"][0].isascii():
        # 一些, 十分 and 三个 are words, more than figures.
        value.marking = value.marking if unit == Unit.MONEY and number > SMALL_COUNT else Marking.NEVER
    elif unit == Unit.NONE and not scale and written.isdigit():
        _read_as_a_label_too(value, written)
    return value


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
