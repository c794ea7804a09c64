"""Respells a text in the one way that the scanner reads. Its length stays, so positions stay true."""

import re
from collections.abc import Callable

WIDE = re.compile("[０-９Ａ-Ｚａ-ｚ．：－％＄／＿～￥￡−‑\xa0\u202f\u3000]+|(?<=[０-９])，(?=[０-９]{3})")
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "￥￡−‑\xa0\u202f\u3000", "¥£--   "
)
# JSON's escapes, the T between a date and its time, and the start of 139****5678.
IN_THE_WAY = re.compile(r"\\[nrt]|\\u[0-9a-fA-F]{4}|T(?<=\d\dT)(?=\d\d:)|(?<!\d)\d{1,6}+(?=\*{3,12}\d{4})")
# 1.234,56 and 48.000 €. A comma alone could part two numbers, so that needs a unit or a field to itself.
EUROPEAN = re.compile(
    r"(?<![\d.,])(?:"
    r"\d{1,3}(?:[. ]\d{3}){1,5},\d\d?(?!\d|[.,]\d)"
    r"|\d{1,3}(?:[. ]\d{3}){1,5}(?= ?(?:€|EUR))"
    r"|\d{1,15},\d\d?(?= ?(?:€|EUR|%|°C|kg\b|km\b))"
    r"|(?<![^€;])\d{1,15},\d\d(?!\d|[.,]\d|,\S)"
    r")"
)
SEPARATORS = str.maketrans(". ,", ",,.")
# Card numbers, IBANs and phone numbers.
IN_GROUPS = re.compile(
    r"(?<![A-Za-z0-9])(?<!\d )"
    r"(?:(?!20\d\d 20)\d{4}(?: \d{4}){2,3}(?: \d{1,3})?|[A-Z]{2}\d\d(?: [A-Z0-9]{4}){2,7}(?: \d{1,3})?"
    r"|1\d\d \d{4} \d{4})(?![A-Za-z0-9]| \d)"
)
RESPELLINGS: dict[re.Pattern[str], Callable[[re.Match[str]], str]] = {
    IN_THE_WAY: lambda match: " " * len(match[0]),
    EUROPEAN: lambda match: match[0].translate(SEPARATORS),
    IN_GROUPS: lambda match: match[0].replace(" ", "-"),
}
# One quick search spares most texts the slower ones above.
MAY_NEED_RESPELLING = re.compile(r"[\\0-9](?:[.,T ][0-9]|\*\*\*|(?<=\\))")


def plain(text: str) -> str:
    if not text.isascii():
        text = WIDE.sub(lambda wide: wide[0].translate(NARROW), text)
    if MAY_NEED_RESPELLING.search(text):
        for pattern, respell in RESPELLINGS.items():
            text = pattern.sub(respell, text)
    return text
