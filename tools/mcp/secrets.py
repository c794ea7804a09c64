"""Finds the credentials in a server's entry, so that what the server says back can be cleared of them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import parse_qsl, quote, unquote, urlsplit

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|AUTH|CREDENTIAL|COOKIE|(\b|_)(PAT|SIG)(\b|_)", re.I)
# GIT_AUTHOR_EMAIL and TOKEN_URL are not among these.
ENDS_LIKE_A_SECRET = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|(\b|_)(PASS|PWD|PAT|AUTH|AUTHORIZATION|COOKIE))\Z", re.I
)
PATH_OR_ADDRESS = re.compile(r"[/~]|\.\.?/|[A-Za-z]:\\|[\w+]+://")
# A setting inside a value: "host=db password=x", or JSON of headers.
INNER_SETTING = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?((?:Bearer |Basic )?[^\s"';&,}]+)""", re.I)
WORD = re.compile(r"[\w+-]{16,}")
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
    def find(
        cls, settings: list[tuple[str, str]], args: list[str], url: str, variables: dict[str, str]
    ) -> "Secrets":
        """`settings` are the entry's `env` and `headers`, and `variables` those that were filled in."""
        values = [url, *args, *(value for _, value in settings)]
        pairs = [*settings, *variables.items(), *_options(args)]
        for value in values:
            pairs += [*_parts_of_address(value), *INNER_SETTING.findall(value)]

        named = [value for name, value in pairs if SECRET_NAME.search(name)]
        whole = [value for _, value in [*settings, *variables.items()] if not PATH_OR_ADDRESS.match(value)]
        random_looking = [word for value in values for word in WORD.findall(value) if _has_digit(word)]
        suspected = _spellings(named, SHORTEST_NAMED) | _spellings(whole + random_looking, SHORTEST_UNNAMED)
        certain = _spellings([value for name, value in pairs if _is_certain(name, value)], SHORTEST_UNNAMED)
        return cls(_longest_first(suspected), _longest_first(certain))

    def clear_error(self, text: str) -> str:
        return _without(text, self.suspected)

    def clear_result(self, text: str) -> str:
        return _without(text, self.certain)


def _options(args: list[str]) -> Iterator[tuple[str, str]]:
    return ((flag, value) for flag, value in pairwise(args) if flag.startswith("-") and value[:1] != "-")


def _parts_of_address(text: str) -> Iterator[tuple[str, str]]:
    if "://" in text:
        with suppress(ValueError):
            parts = urlsplit(text[text.rfind("=", 0, text.index("://")) + 1 :])
            yield "password", unquote(parts.password or parts.username or "")
            yield from parse_qsl(parts.query)


def _spellings(values: list[str], shortest: int) -> set[str]:
    """A server may echo a token without its scheme, as part of an address, or in JSON."""
    bare = [re.sub(r"(?i)^(bearer|basic|token) +", "", value) for value in values]
    kept = [value for value in bare if len(value) >= shortest]
    in_json = [json.dumps(value, ensure_ascii=False)[1:-1] for value in kept]
    return {*kept, *in_json, *(quote(value, safe="") for value in kept)}


def _is_certain(name: str, value: str) -> bool:
    if not ENDS_LIKE_A_SECRET.search(name) or PATH_OR_ADDRESS.match(value):
        return False
    # A short "key" may be a project's: PLATFORM2.
    return len(value) >= 16 or (_has_digit(value) and not name.upper().endswith("KEY"))


def _has_digit(text: str) -> bool:
    return any(character.isdigit() for character in text)


def _longest_first(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(values, key=len, reverse=True))


def _without(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return text
