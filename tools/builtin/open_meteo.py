"""The Open-Meteo API, with a short cache."""

import os
import re
import threading
import time
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from tools import ToolError, proxies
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
    reply = _get("geocoding-api", "/v1/search", name=name, count=1, language=language)
    for found in reply.get("results", []):
        label = ", ".join(dict.fromkeys(found[key] for key in ("name", "admin1", "country") if key in found))
        return Place(label, found["latitude"], found["longitude"], found.get("timezone", "auto"))
    return None


def _forecast(place: Place, section: str, **query: object) -> dict[str, Any]:
    query |= {"latitude": place.latitude, "longitude": place.longitude, "timezone": place.timezone}
    found = _get("api", "/v1/forecast", **query).get(section)
    if not isinstance(found, dict):
        raise ToolError("Open-Meteo sent no weather for this place.")
    return found


def _get(service: str, path: str, **query: object) -> Any:
    return _fetch(address_of(service, path, query), int(time.time() // CACHE_SECONDS))


def address_of(service: str, path: str, query: dict[str, object]) -> str:
    """Open-Meteo has a host for each service, free or paid. Any other server has them all."""
    base = urlsplit(os.environ.get("TRACECHAT_WEATHER_URL") or "https://api.open-meteo.com")
    host = re.sub(r"^(customer-)?api(?=\.open-meteo\.com$)", rf"\g<1>{service}", base.netloc)
    prefix = base.path.rstrip("/").removesuffix("/forecast").removesuffix("/v1")
    return base._replace(
        netloc=host, path=prefix + path, query=urlencode(dict(parse_qsl(base.query)) | query)
    ).geturl()


@lru_cache(maxsize=256)
def _fetch(url: str, period: int) -> Any:
    import httpx2  # slow to import, and most processes never ask for the weather

    options = proxies.client_options(proxies.proxy_for(url))
    try:
        with _slots:
            response = httpx2.get(url, timeout=10, follow_redirects=True, **options)
        if response.is_error:
            raise ToolError(f"Open-Meteo refused the request ({response.status_code}): {response.text[:300]}")
        return response.json()
    except (httpx2.HTTPError, ValueError) as error:
        raise ToolError(f"Open-Meteo could not be reached: {error}") from None
