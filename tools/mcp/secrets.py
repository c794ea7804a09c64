"""Finds the credentials in a server's entry, so that what the server says back can be cleared of them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import parse_qsl, quote, unquote, urlsplit

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|AUTH|CREDENTIAL|COOKIE|(\b|_)(PAT|SIG)(\b|_)", re.I)
PATH_OR_ADDRESS = re.compile(r"[/~]|\.\.?/|[A-Za-z]:\\|[\w+]+://")
# A part of an address's path that is a token: some services put it there.
OPAQUE = re.compile(r"(?=.*\d)[\w=-]{20,}")
SHORTEST_NAMED = 4
SHORTEST_UNNAMED = 8
REDACTED = "[redacted]"


@dataclass(frozen=True)
class Secrets:
    # Anything that may be one. Hiding too much of an error costs little.
    suspected: tuple[str, ...] = ()
    # Those that are named as one and look like one. Hiding too much of a result would make it wrong.
    certain: tuple[str, ...] = ()

    @classmethod
    def find(cls, settings: Iterable[tuple[str, str]], args: list[str], url: str) -> "Secrets":
        """`settings` are the entry's variables and headers, by name."""
        settings = list(settings)
        values = [url, *args, *(value for _, value in settings)]
        in_addresses = [pair for value in values for pair in _parts_of_address(value)]
        pairs = [*settings, *_options(args), *in_addresses]
        named = {
            part
            for name, value in pairs
            if SECRET_NAME.search(name)
            for part in _spellings(value)
            if len(part) >= SHORTEST_NAMED
        }
        unnamed = {
            part
            for _, value in settings
            if not PATH_OR_ADDRESS.match(value)
            for part in _spellings(value)
            if len(part) >= SHORTEST_UNNAMED
        }
        return cls(_longest_first(named | unnamed), _longest_first(filter(_looks_like_a_token, named)))

    def clear_error(self, text: str) -> str:
        return _without(text, self.suspected)

    def clear_result(self, text: str) -> str:
        return _without(text, self.certain)


def _options(args: list[str]) -> Iterator[tuple[str, str]]:
    """`--token X`, `--token=X`, `TOKEN=X` and `Authorization: X`."""
    yield from ((flag, value) for flag, value in pairwise(args) if flag.startswith("-") and value[:1] != "-")
    for argument in args:
        if found := re.fullmatch(r"([\w-]+)[=:]\s*(.+)", argument):
            yield found[1], found[2]


def _parts_of_address(text: str) -> Iterator[tuple[str, str]]:
    if "://" in text:
        with suppress(ValueError):
            parts = urlsplit(text[text.rfind("=", 0, text.index("://")) + 1 :])
            yield "password", unquote(parts.password or "")
            yield from parse_qsl(parts.query)
            yield from (("token", part) for part in parts.path.split("/") if OPAQUE.fullmatch(part))


def _spellings(value: str) -> set[str]:
    """A server may echo a token without its scheme, or as part of an address."""
    bare = re.sub(r"(?i)^(bearer|basic|token) +", "", value)
    return {bare, quote(bare, safe="")}


def _looks_like_a_token(value: str) -> bool:
    if PATH_OR_ADDRESS.match(value):
        return False
    return len(value) >= 16 or (len(value) >= 8 and bool(re.search(r"\d", value)))


def _longest_first(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(values, key=len, reverse=True))


def _without(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return text
