from typing import Annotated, Any

from pydantic import Field

from tools import Chart, Context, Result, ToolError, tool
from tools.builtin import open_meteo, places, sample_weather
from tools.builtin.languages import pick

# WMO weather codes.
CONDITIONS = {
    (0,): ("Clear", "晴"),
    (1,): ("Mostly clear", "晴间多云"),
    (2,): ("Partly cloudy", "多云"),
    (3,): ("Overcast", "阴"),
    (45, 48): ("Fog", "雾"),
    (51, 53, 55): ("Drizzle", "毛毛雨"),
    (56, 57, 66, 67): ("Freezing rain", "冻雨"),
    (61,): ("Light rain", "小雨"),
    (63,): ("Rain", "中雨"),
    (65,): ("Heavy rain", "大雨"),
    (71, 77): ("Light snow", "小雪"),
    (73,): ("Snow", "中雪"),
    (75,): ("Heavy snow", "大雪"),
    (80, 81, 82): ("Showers", "阵雨"),
    (85, 86): ("Snow showers", "阵雪"),
    (95,): ("Thunderstorm", "雷阵雨"),
    # Only some of Open-Meteo's models forecast hail. The others use these codes for any strong storm.
    (96, 99): ("Heavy thunderstorm", "强雷阵雨"),
}
SAMPLE_SOURCE = ("sample data, not real weather", "示例数据，并非真实天气")
Location = Annotated[
    str, Field(description='A city in English or Chinese, such as "深圳" or "Paris, Texas".')
]


@tool(idempotent=True)
def get_current_weather(location: Location, context: Context) -> Result:
    """Get the weather right now in a city."""
    place = _locate(location, context)
    now = (sample_weather if context.sample_data else open_meteo).current(place)
    if now.get("temperature_2m") is None:
        raise ToolError(f"Open-Meteo has no current reading for {place.name}.")
    value = {
        "place": places.label(place, location, context.sample_data),
        "local_time": now.get("time"),
        "condition": _condition(now.get("weather_code"), location),
        "temperature_c": now["temperature_2m"],
        "humidity_percent": now.get("relative_humidity_2m"),
        "wind_kmh": now.get("wind_speed_10m"),
    }
    return _credited(value, context, summary=f"{value['temperature_c']}°C {value['condition'] or ''}")


@tool(idempotent=True)
def get_n_day_weather_forecast(
    location: Location,
    num_days: Annotated[int, Field(ge=1, le=16, description="How many days, today included.")],
    context: Context,
) -> Result:
    """Get the daily weather forecast for a city."""
    place = _locate(location, context)
    daily = (sample_weather if context.sample_data else open_meteo).daily(place, num_days)
    highs = daily["temperature_2m_max"]
    lows = daily["temperature_2m_min"]
    known = [degrees for degrees in highs + lows if degrees is not None]
    if not known:
        raise ToolError(f"Open-Meteo has no forecast for {place.name}.")
    columns = zip(daily["time"], daily["weather_code"], highs, lows, daily["precipitation_sum"], strict=True)
    days = [
        {
            "date": day,
            "condition": _condition(code, location),
            "high_c": high,
            "low_c": low,
            "precipitation_mm": precipitation,
        }
        for day, code, high, low, precipitation in columns
    ]
    names = ("最高", "最低") if places.CHINESE.search(location) else ("High", "Low")
    chart = Chart([day[5:] for day in daily["time"]], {names[0]: highs, names[1]: lows}, unit="°")
    value = {"place": places.label(place, location, context.sample_data), "forecast": days}
    return _credited(value, context, summary=f"{min(known):.0f} ~ {max(known):.0f}°C", chart=chart)


def _locate(location: str, context: Context) -> places.Place:
    place = places.find(location) or (None if context.sample_data else open_meteo.search(location))
    if place is None:
        raise ToolError(
            pick(
                context,
                f"No such city: {location}. Try a larger city nearby.",
                f"找不到城市：{location}。请试试附近更大的城市。",
            )
        )
    return place


def _condition(code: int | None, location: str) -> str | None:
    in_chinese = bool(places.CHINESE.search(location))
    return next((names[in_chinese] for codes, names in CONDITIONS.items() if code in codes), None)


def _credited(value: dict[str, Any], context: Context, summary: str, chart: Chart | None = None) -> Result:
    if context.sample_data:
        return Result(value | {"source": pick(context, *SAMPLE_SOURCE)}, summary, chart)
    return Result(value | {"source": "Open-Meteo.com"}, summary, chart, credit=open_meteo.CREDIT)
