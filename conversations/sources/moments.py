"""Dates and times of day, as English and Chinese write them."""

import re

from conversations.sources import chinese_numerals
from conversations.sources.chinese_numerals import to_int
from conversations.sources.value import Key, Kind, Marking, Value

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
YEAR = r"(?P<year>(?:19|20)\d\d)"
COUNT = rf"(?:\d\d?|{chinese_numerals.PATTERN})"
END = r"(?!\w|[-/.:]\d)"
FLAGS = re.ASCII | re.IGNORECASE

DATES = [
    re.compile(pattern, FLAGS)
    for pattern in (
        rf"{YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){END}",
        rf"{YEAR}[-/](?P<month>\d\d){END}",
        rf"(?:{YEAR} ?年 ?)?(?P<month>{COUNT}) ?月(?: ?(?P<day>{COUNT}) ?[日号])?",
        rf"{DAY}(?: of |[ -]){MONTH}(?:[,.]?[ -]{YEAR}{END})?",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{YEAR}{END}",
        rf"(?P<month>\d\d?)(?P<either>[-/])(?P<day>\d\d?)[-/]{YEAR}{END}",
        rf"(?P<month>\d\d?)/(?P<day>\d\d?){END}",
        rf"(?P<month>0\d)-(?P<day>\d\d){END}",
    )
]
MONTH_BEFORE = re.compile(rf"\b{MONTH}(?:[.,]? | the )\Z", FLAGS)
AFTER_A_MONTH = re.compile(
    rf"{YEAR}{END}|{DAY}(?!\w|[.:%]\d?(?<=[\d%]))(?:,? (?P<late_year>\d{{4}}){END})?", FLAGS
)

HALF_OF_DAY = r"(?P<half>[ap])(?:m\b|\.m\.)"
ZONE = r"(?:Z|\+\d\d:?\d\d|-\d\d:\d\d(?!:))"
SECONDS = rf"(?::(?P<second>\d\d)(?:\.\d+)?{ZONE}?)"
TIMES = [
    re.compile(pattern, FLAGS)
    for pattern in (
        rf"(?P<hour>\d\d?):(?P<minute>\d\d){SECONDS}?(?!\d|:\d)(?: ?{HALF_OF_DAY})?",
        rf"(?P<hour>\d\d?) ?{HALF_OF_DAY}",
        rf"(?P<hour>{COUNT}) ?[点时](?: ?(?P<minute>半|{COUNT}) ?分?|钟|整)?",
    )
]
PART_OF_DAY = re.compile(r"(?:(?P<early>凌晨|清晨|早上|早晨|上午)|中午|下午|傍晚|晚上|今晚|明晚|夜里) ?\Z")
# What follows the first digits of any of these. Most numbers need no closer look.
MAY_BE_ONE = re.compile(r"\d{1,4}(?:[-/.:]\d|st|nd|rd|th|[ -]?(?:[adfjmnops]|[年月点时]))|[^\d]", FLAGS)


def read(text: str, start: int, since: int) -> Value | None:
    """`start` is at the first digit. A month or a part of the day may stand between `since` and it."""
    if text[start - 1 : start] == " " and (value := _date_after_its_month(text, start, since)):
        return value
    if not MAY_BE_ONE.match(text, start):
        return None
    for pattern in TIMES:
        if (match := pattern.match(text, start)) and (value := _time(text, match, since)):
            return value
    for pattern in DATES:
        if (match := pattern.match(text, start)) and (value := _date(start, match.end(), match.groupdict())):
            return value
    return None


def day_keys(month: int, day: int) -> tuple[Key, ...]:
    """A day in May is also a source of "May 2024"."""
    return (("date", month, day), ("date", month, 0)) if 1 <= month <= 12 and day <= 31 else ()


def _date_after_its_month(text: str, start: int, since: int) -> Value | None:
    before = MONTH_BEFORE.search(text, max(since, start - 14), start)
    after = before and AFTER_A_MONTH.match(text, start)
    if not (before and after):
        return None
    parts = {"month": before["month"], "day": after["day"], "year": after["year"] or after["late_year"]}
    return _date(before.start(), after.end(), parts)


def _date(start: int, end: int, parts: dict[str, str | None]) -> Value | None:
    written = parts["month"] or ""
    name = written[:3].lower()
    month = MONTHS.index(name) + 1 if name in MONTHS else to_int(written)
    day = to_int(parts.get("day") or "0")
    year = int(parts.get("year") or 0) or None
    readings = [day_keys(month, day)]
    if parts.get("either") or (day and not readings[0]):  # 02/05/2024 may be in February or in May
        readings.append(day_keys(day, month))
    offers = tuple(key for keys in readings for key in keys)
    if not offers:
        return None
    marking = Marking.IF_FOUND if day or year else Marking.NEVER
    return Value(start, end, Kind.DATE, marking, offers[::2], offers, detail=year)


def _time(text: str, match: re.Match[str], since: int) -> Value | None:
    parts = match.groupdict()
    before = PART_OF_DAY.search(text, max(since, match.start() - 3), match.start())
    if not (parts["hour"].isascii() or parts.get("minute") or before):  # 三点 also means three points
        return None
    hour = to_int(parts["hour"])
    minute = 30 if parts.get("minute") == "半" else to_int(parts.get("minute") or "0")
    if hour > 24 or minute > 59:
        return None
    half = (parts.get("half") or "").lower()
    if before:
        half = "a" if before["early"] or (before[0].startswith("中午") and hour == 11) else "p"
    hours = [hour % 12 + 12 * (half == "p") if half and hour <= 12 else hour % 24]
    if not half and len(parts["hour"]) == 1 and not parts.get("second"):  # 7:30 may be in the evening
        hours.append(hour % 12 + 12)
    keys = tuple(("time", each, minute) for each in hours)
    second = int(parts["second"]) if parts.get("second") else None
    start = (before or match).start()
    end = match.start() + len(match[0].rstrip())
    return Value(start, end, Kind.TIME, Marking.IF_FOUND, keys, keys, detail=second)
