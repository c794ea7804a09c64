"""Numbers such as 八百九十九, 两千五 and 3万5千."""

import re

DIGITS = dict(zip("〇一二三四五六七八九", range(10), strict=True)) | {"两": 2}
# As on cheques and contracts.
DIGITS |= dict(zip("零壹贰叁肆伍陆柒捌玖", range(10), strict=True))
SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8, "拾": 10, "佰": 100, "仟": 1000}
FIRST_CHARACTERS = "一二两三四五六七八九十壹贰叁肆伍陆柒捌玖"
PATTERN = f"[{FIRST_CHARACTERS}][{''.join(DIGITS)}{''.join(SCALES)}]{{0,20}}"
# A lone numeral is part of a word or a small count, unless it is of money, a month or an hour.
START = f"[{FIRST_CHARACTERS}](?=[{''.join(DIGITS)}{''.join(SCALES)}元块月点时])"
PARTS = re.compile(r"[0-9]+|.")


def to_int(text: str) -> int:
    if text.isascii():
        return int(text)
    # Each term is a digit with the scales that apply to it so far.
    terms: list[int] = []
    digits = 0
    parts = PARTS.findall(text)
    for part in parts:
        if part not in SCALES:
            digits = int(part) if part.isascii() else digits * 10 + DIGITS[part]
            continue
        while terms and terms[-1] < SCALES[part]:
            digits += terms.pop()
        terms.append((digits or 1) * SCALES[part])
        digits = 0
    if len(parts) > 2 and parts[-2] in SCALES and digits < 10:  # 两千五 is 2,500
        digits *= SCALES[parts[-2]] // 10
    return sum(terms) + digits
