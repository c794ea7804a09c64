"""How numbers are written, with their scales, units, signs and hedges."""

import re

from conversations.sources import chinese_numerals
from conversations.sources.value import Unit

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
    "w": 4,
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
    Unit.TEMPERATURE: r"°(?: ?[CF]\b)?|[℃℉]|degrees?\b|摄氏度|度|(?<=\.\d)[CF]\b",
    Unit.DURATION: (
        r"(?i:ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|days?|nights?|weeks?|months?|years?)\b"
        r"|毫秒|秒|分钟|个?小时|天|个月|个工作日"
    ),
    Unit.MEASURE: (
        r"(?:[kcm]?m|[km]?g|[KMGTk]i?B|[kM]?Wh?|[kMG]?Hz|m[lL]|L|hPa|mAh|mph|lbs?|oz|ft"
        r"|[KMG]i|[mµ]?mol|mmHg|bpm|kcal|miles?|inch(?:es)?"
        r"|(?:kilo)?met(?:er|re)s?|(?:kilo)?grams?|lit(?:er|re)s?|pounds?|tons?)\b"
        r"|公斤|千克|公里|千米|千瓦|厘米|毫米|毫升|毫克|平方米|[米克吨斤升瓦]"
    ),
}
UNIT = "|".join(f"(?P<{unit.name}>{pattern})" for unit, pattern in UNITS.items())
SCALE = r"(?:k|K|w|M|B|bn)\b| ?(?:thousand|[mb]illion|trillion)\b| ?(?:万亿|[千百]?万|亿|千(?![克米瓦])|百)"
DIGITS = r"(?P<digits>(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30}+)(?:\.\d{1,20}+)?+)"
NUMERALS = rf"(?P<numerals>\d{{1,4}}[万亿]\d{{1,4}}+(?:[千百]?万|[千百])?(?!\.\d)|{chinese_numerals.PATTERN})"
# After a decimal point, any letters are a unit.
BEFORE_ANOTHER_UNIT = r"(?:(?<=\.\d)|(?<=\.\d\d))(?=[A-Za-z]{1,8}\b)"
NUMBER = re.compile(
    rf"(?P<code>{CURRENCY_CODE})?(?:{NUMERALS}|{DIGITS}(?P<more>[多余](?=[千百万亿元]))?(?P<scale>{SCALE})?)"
    rf"(?:(?P<gap>[ -]?)(?:{UNIT})|(?<![A-Za-z0-9])|(?!\w|\.\d)|{BEFORE_ANOTHER_UNIT})",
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
# A number after one of these is part of a name.
NAME_BEFORE = re.compile(
    r"(?:\b(?:ISO|RFC|IEEE|HTTP|S&P|FTSE|Fortune|Nikkei|Boeing|Python|(?i:version|section|article|call|dial))"
    r"|沪深|中证|上证|标普|日经|版本|第|拨打?|请打|致电) ?\Z",
    re.ASCII,
)
