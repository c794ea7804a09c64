"""The offline gazetteer: cities of 15,000 people or more, from GeoNames (CC BY 4.0).

scripts/build_places.py writes the data and describes its format.
"""

import gzip
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DATA = Path(__file__).with_name("places.tsv.gz")
CHINESE = re.compile(r"[\u4e00-\u9fff]")


@dataclass(frozen=True)
class Place:
    name: str
    latitude: float
    longitude: float
    timezone: str
    population: int = 0
    regions: tuple[str, ...] = ()


def key_of(name: str) -> str:
    """Case, accents, spaces, punctuation and a closing 市 or 省 make no difference."""
    key = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if c.isalnum())
    return re.sub(r"(?<=..)[市省州]$" if len(key) > 3 else r"(?<=..)[市省]$", "", key)


def find(query: str) -> Place | None:
    """The best-known place of that name, within the region or country if one is given."""
    for name, qualifiers in _readings(query[:100]):
        for place in named(name):
            if all(set(place.regions) & set(_look_up("@" + key_of(part))) for part in qualifiers):
                return place
    return None


def named(name: str) -> Iterator[Place]:
    for number in _look_up(key_of(name)):
        label, latitude, longitude, zone, thousands, regions = _tables()[0][int(number)].decode().split("\t")
        yield Place(
            label, float(latitude), float(longitude), zone, int(thousands) * 1000, (*regions.split(),)
        )


def _readings(query: str) -> Iterator[tuple[str, list[str]]]:
    yield query, []
    first, *rest = [part for part in re.split(r"[,，]", query) if part.strip()] or [""]
    yield first, rest
    if CHINESE.search(query):  # 广东省深圳市: the region comes first
        yield from ((query[cut:], [query[:cut]]) for cut in range(2, min(len(query) - 1, 9)))
    else:  # Paris Texas
        yield from ((query[: gap.start()], [query[gap.end() :]]) for gap in re.finditer(" ", query))


def _look_up(key: str) -> list[str]:
    index = _tables()[1]
    prefix = f"{key}\t".encode(errors="replace")
    at = bisect_left(index, prefix)
    found = at < len(index) and index[at].startswith(prefix)
    return index[at].removeprefix(prefix).decode().split() if found else []


@cache
def _tables() -> list[list[bytes]]:
    return [table.split(b"\n") for table in gzip.decompress(DATA.read_bytes()).split(b"\n\n")]


def label(place: Place, asked: str, is_demo: bool) -> str:
    """The gazetteer's English name says which place was chosen. A demo in Chinese keeps to Chinese."""
    return asked if is_demo and CHINESE.search(asked) else place.name
