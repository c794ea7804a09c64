from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tools import Result, ToolError, tool
from tools.builtin import places


@tool(idempotent=True)
async def get_time(city: str) -> Result:
    """Get the current local time in a city.

    Args:
        city: A city in English or Chinese, such as "北京" or "Paris, Texas", or an IANA time zone.
    """
    name, zone = _locate(city.strip())
    now = datetime.now(zone)
    value = {
        "place": name,
        "time": f"{now:%H:%M}",
        "date": f"{now:%Y-%m-%d}",
        "weekday": f"{now:%A}",
        "timezone": zone.key,
        "utc_offset": now.isoformat()[-6:],
    }
    return Result(value, summary=value["time"])


def _locate(city: str) -> tuple[str, ZoneInfo]:
    if "/" in city or city in ("UTC", "GMT"):
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return city, ZoneInfo(city)
    if place := places.find(city):
        return place.name, ZoneInfo(place.timezone)
    raise ToolError(f"No such city: {city}. Try a larger city nearby, or a time zone such as Asia/Tokyo.")
