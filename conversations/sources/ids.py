"""Order numbers, codes and addresses: A1010, gift_card_5634230, 138-1234-5678, li@example.org."""

import re

from conversations.sources.value import Key, Kind, Marking, Unit, Value

MAX_CHARS = 128
MAX_PARTS = 6
EMAIL = r"[\w.+-]{1,64}+@[a-zA-Z0-9-]{1,63}+(?:\.[a-zA-Z0-9-]{1,63}+){1,5}"
WORD = r"[A-Za-z0-9]++(?:[-_]++[A-Za-z0-9]++)*+"
ID = re.compile(rf"{EMAIL}|\d++(?:\.\d++){{2,}}+|[A-Za-z]{{1,3}}+\d++(?:\.\d++)++|{WORD}", re.ASCII)
# 14, 5kg, 10-20 and 14-day may be numbers, though they have an id's characters. 007 is none.
NUMBER_LIKE = re.compile(r"(?!0\d)\d+[A-Za-z]{0,4}(?:-(?!0\d)\d+[A-Za-z]{0,3})?(?:-[A-Za-z][a-z]+)*")
# Words and standards that everybody knows without being told.
COMMON_KNOWLEDGE = re.compile(
    r"(?i)\d+(?:st|nd|rd|th|s|p|x|-?[qh][1-4])|(?:[a-z]+-)*\d+(?:-[a-z]+)+|[a-z]{1,4}-?\d"
    r"|(?:mid|pre|post|top|early|late)-\d+s?"
    r"|(?:utf|sha|iso|rfc|ieee|aes|rsa|tls|http|ipv|covid|gpt|base|int|uint|float|fy|utc|gmt|x86|[qh][1-4]-)"
    r"[-_]?\d[\w-]*"
)
TAIL_BEFORE = re.compile(r"(?i)(?:end(?:ing|s) (?:in|with) ?|(?:尾号|[后末][四4]位)[是为:]? ?|[*•]{2} ?)\Z")
DIGITS_AND_LETTERS = re.compile(r"(?P<digits>\d+)[A-Za-z]+|[A-Za-z]+(?P<after>\d{3,})")
BETWEEN_PARTS = re.compile(r"[-_]+")
IBAN = re.compile(r"[A-Z]{2}\d\d(?:-[A-Z0-9]{1,4}){2,}")
VERSION = re.compile(r"[vV]\d+\.\d+\.[\d.]+")
HASH = re.compile(r"[0-9a-f]{32,64}")
SHORT_HASH_CHARS = range(7, 13)


def extent(text: str, start: int) -> str:
    match = ID.match(text, start, start + 2 * MAX_CHARS)
    return match[0] if match else text[start]


def read(word: str, start: int) -> Value | None:
    if not 3 <= len(word) <= MAX_CHARS:
        return None
    keys = _keys(word)
    unit = Unit.NONE if word[0].isdigit() else Unit.LABEL  # 1843Mi may be a quantity after all
    return Value(start, start + len(word), Kind.ID, _marking(word), keys, keys + _parts(word), unit)


def read_tail(text: str, word: str, start: int, since: int) -> Value | None:
    """The card "ending in 4230"."""
    if len(word) == 4 and word.isdigit() and TAIL_BEFORE.search(text, max(since, start - 12), start):
        keys = (("tail", word), word, int(word))
        return Value(start, start + 4, Kind.ID, Marking.ALWAYS, keys, keys, Unit.LABEL)
    return None


def _keys(word: str) -> tuple[Key, ...]:
    """People add and drop the hyphens in a phone number, but 007 is not 7."""
    digits = word.replace("-", "")
    if VERSION.fullmatch(word):
        return (word[1:],)
    if not digits.isdigit():
        return ((digits if IBAN.fullmatch(word) else word).lower(),)
    return (digits,) if digits.startswith("0") else (int(digits),)


def _parts(word: str) -> tuple[Key, ...]:
    """A source with gift_card_5634230 also holds "gift card 5634230", and one with order-A1010, A1010."""
    if "@" in word:
        return (word.partition("@")[0].lower(),)
    keys: list[Key] = [("tail", word[-4:])] if word[-4:].isdigit() else []
    if HASH.fullmatch(word):
        keys += (key for length in SHORT_HASH_CHARS for key in _keys(word[:length]))
    if (glued := DIGITS_AND_LETTERS.fullmatch(word)) is not None:
        keys += _keys(glued["digits"] or glued["after"])
    gaps = list(BETWEEN_PARTS.finditer(word))
    if 0 < len(gaps) < MAX_PARTS:
        starts = [0, *(gap.end() for gap in gaps)]
        ends = [*(gap.start() for gap in gaps), len(word)]
        runs = (word[start:end] for start in starts for end in ends if 3 <= end - start < len(word))
        keys += (key for run in runs if not run.isalpha() for key in _keys(run))
    return tuple(keys)


def _marking(word: str) -> Marking:
    """Without a source, only what can hardly be a word or a product's name is pointed out."""
    digits = sum(map(str.isdigit, word))
    if "@" in word or word.count(".") == 3:
        return Marking.ALWAYS
    if not digits or "." in word or (COMMON_KNOWLEDGE.fullmatch(word) and digits <= 5):
        return Marking.IF_FOUND
    is_code = len(word) >= 5 and (digits >= 3 or word.isupper())
    return Marking.ALWAYS if is_code else Marking.IF_FOUND
