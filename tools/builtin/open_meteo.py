"""The Open-Meteo API, with a short cache."""

import json
import os
import threading
import time
from functools import lru_cache
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import urlopen

from tools import ToolError
from tools.builtin.places import CHINESE, Place

CREDIT = ("Weather data by Open-Meteo.com", "https://open-meteo.com/")
CURRENT = "temperature_2m,relative_humidity_2m,weather_code,wind_speed_10m"
DAILY = "weather_code,temperature_2m_max,temperature_2m_min,precipitation_sum"
CACHE_SECONDS = 600
# The free service refuses more requests than this at a time.
_slots = threading.Semaphore(4)


def current(place: Place) -> dict[str, Any]:
    return _forecast(place, "current", current=CURRENT)


def daily(place: Place, days: int) -> dict[str, Any]:
    return _forecast(place, "daily", daily=DAILY, forecast_days=days)


def search(name: str) -> Place | None:
    """For places too small for the gazetteer."""
    language = "zh" if CHINESE.search(name) else "en"
    reply = _get("https://geocoding-api.open-meteo.com", "/v1/search", name=name, count=1, language=language)
    for found in reply.get("results", []):
        label = ", ".join(dict.fromkeys(found[key] for key in ("name", "admin1", "country") if key in found))
        return Place(label, found["latitude"], found["longitude"], found.get("timezone", "auto"))
    return None


def _forecast(place: Place, section: str, **query: object) -> dict[str, Any]:
    query |= {"latitude": place.latitude, "longitude": place.longitude, "timezone": place.timezone}
    found = _get("https://api.open-meteo.com", "/v1/forecast", **query).get(section)
    if not isinstance(found, dict):
        raise ToolError("Open-Meteo sent no weather for this place.")
    return found


def _get(default_base: str, path: str, **query: object) -> Any:
    base = urlsplit(os.environ.get("TRACECHAT_WEATHER_URL") or default_base)
    prefix = base.path.rstrip("/").removesuffix("/forecast").removesuffix("/v1")
    url = base._replace(path=prefix + path, query=urlencode(dict(parse_qsl(base.query)) | query))
    return _fetch(url.geturl(), int(time.time() // CACHE_SECONDS))


@lru_cache(maxsize=256)
def _fetch(url: str, period: int) -> Any:
    try:
        with _slots, urlopen(url, timeout=10) as response:
            return json.load(response)
    except HTTPError as error:
        detail = error.read(300).decode(errors="replace")
        raise ToolError(f"Open-Meteo refused the request ({error.code}): {detail}") from None
    except (OSError, ValueError) as error:
        raise ToolError(f"Open-Meteo could not be reached: {getattr(error, 'reason', error)}") from None
