"""Made-up weather in Open-Meteo's shapes, for the offline demo only."""

import math
import random
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from tools.builtin.places import Place


def current(place: Place) -> dict[str, Any]:
    now = datetime.now(ZoneInfo(place.timezone))
    today = _day(place, now.date())
    temperature = round((today["temperature_2m_max"] + today["temperature_2m_min"]) / 2, 1)
    return {"time": f"{now:%Y-%m-%dT%H:%M}", "temperature_2m": temperature, **today}


def daily(place: Place, days: int) -> dict[str, Any]:
    today = datetime.now(ZoneInfo(place.timezone)).date()
    dates = [today + timedelta(days=n) for n in range(days)]
    rows = [{"time": day.isoformat(), **_day(place, day)} for day in dates]
    return {key: [row[key] for row in rows] for key in rows[0]}


def _day(place: Place, day: date) -> dict[str, Any]:
    """The same for a place and a date, and plausible for the latitude and the season."""
    dice = random.Random(f"{place.name} {day}")
    winter = math.cos((day.timetuple().tm_yday - 15) / 365 * math.tau)
    high = 33 - abs(place.latitude) * 0.36 - winter * place.latitude * 0.25 + dice.uniform(-3, 3)
    code = dice.choice([0, 0, 1, 2, 2, 3, 61 if high > 3 else 71, 63 if high > 3 else 73])
    return {
        "weather_code": code,
        "temperature_2m_max": round(high, 1),
        "temperature_2m_min": round(high - dice.uniform(5, 9), 1),
        "precipitation_sum": round(dice.uniform(1, 12), 1) if code > 3 else 0,
        "relative_humidity_2m": dice.randint(35, 85),
        "wind_speed_10m": dice.randint(3, 25),
    }
