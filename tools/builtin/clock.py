from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tools import Context, Result, ToolError, tool
from tools.builtin import places
from tools.builtin.languages import IN_ENGLISH, WEEKDAYS, pick


@tool(idempotent=True)
async def get_time(city: str, context: Context = IN_ENGLISH) -> Result:
    """Get the current local time in a city.

    Args:
        city: A city in English or Chinese, such as "北京" or "Paris, Texas", or an IANA time zone.
    """
    name, zone = _locate(city.strip(), context)
    now = datetime.now(zone)
    value = {
        "place": name,
        "time": f"{now:%H:%M}",
        "date": f"{now:%Y-%m-%d}",
        "weekday": pick(context, f"{now:%A}", WEEKDAYS[now.weekday()]),
        "timezone": zone.key,
        "utc_offset": now.isoformat()[-6:],
    }
    return Result(value, summary=value["time"])


def _locate(city: str, context: Context) -> tuple[str, ZoneInfo]:
    if "/" in city or city in ("UTC", "GMT"):
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return city, ZoneInfo(city)
    if place := places.find(city):
        return places.label(place, city, context.sample_data), ZoneInfo(place.timezone)
    english = f"No such city: {city}. Try a larger city nearby, or a time zone such as Asia/Tokyo."
    raise ToolError(pick(context, english, f"找不到城市：{city}。请试试附近更大的城市，或直接给出时区。"))
