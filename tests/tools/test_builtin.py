import asyncio
import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import pytest

from tools import Context, ToolError
from tools.builtin import open_meteo, places
from tools.builtin.calculator import calculate
from tools.builtin.clock import get_time
from tools.builtin.weather import get_current_weather, get_n_day_weather_forecast


@pytest.mark.parametrize(
    ("city", "place", "zone"),
    [
        ("北京", "Beijing, China", "Asia/Shanghai"),
        ("深圳市", "Shenzhen, Guangdong, China", "Asia/Shanghai"),
        ("广东省深圳市", "Shenzhen, Guangdong, China", "Asia/Shanghai"),
        ("纽约", "New York City, New York, United States", "America/New_York"),
        ("伦敦", "London, United Kingdom", "Europe/London"),
        ("paris", "Paris, France", "Europe/Paris"),
        ("Sao Paulo", "São Paulo, Brazil", "America/Sao_Paulo"),
        ("Paris, Texas", "Paris, Texas, United States", "America/Chicago"),
        ("London, Ontario", "London, Canada", "America/Toronto"),
        ("Asia/Tokyo", "Asia/Tokyo", "Asia/Tokyo"),
    ],
)
def test_the_time_names_the_place_it_chose(city, place, zone):
    before = datetime.now(ZoneInfo(zone))
    value = asyncio.run(get_time(city)).value
    assert (value["place"], value["timezone"]) == (place, zone)
    assert value["time"] in (f"{before:%H:%M}", f"{datetime.now(ZoneInfo(zone)):%H:%M}")


@pytest.mark.parametrize(
    "city", ["Narnia", "", "Paris, Germany", "../../etc/passwd", "Asia/Nowhere", "a\0/b"]
)
def test_an_unknown_place_is_not_guessed(city):
    with pytest.raises(ToolError, match="No such city"):
        asyncio.run(get_time(city))


def test_the_gazetteer_is_small():
    assert places.DATA.stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", 0.3),
        ("2^10", 1024),
        ("（１＋２）×4", 12),
        ("sqrt(16) / 8", 0.5),
        ("2**64", 2**64),
        ("-7 // 2", -4),
    ],
)
def test_arithmetic(expression, result):
    assert asyncio.run(calculate(expression)).value["result"] == result


@pytest.mark.parametrize(
    "expression",
    [
        "9**9**9",
        "factorial(10**8)",
        "round(1, -10**9)",
        "'a' * 10**9",
        "1/0",
        "2²",
        "(-1)**0.5",
        "pi.real",
        "1; 2",
        "1e999",
        "open(1)",
    ],
)
def test_what_cannot_be_calculated_is_refused(expression):
    with pytest.raises(ToolError):
        asyncio.run(calculate(expression))


@pytest.fixture
def meteo(monkeypatch):
    """A stand-in with Open-Meteo's documented shapes."""
    daily = {
        "time": ["2027-01-02", "2027-01-03"],
        "weather_code": [96, None],
        "temperature_2m_max": [21.5, None],
        "temperature_2m_min": [14.0, 13.0],
        "precipitation_sum": [4.2, None],
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            server.queries.append(query)
            if server.error:
                body = {"error": True, "reason": server.error}
            elif url.path == "/v1/search":
                hamlet = {"name": "Hallstatt", "country": "Austria", "latitude": 47.56, "longitude": 13.65}
                body = {"results": [hamlet]} if query["name"] == "Hallstatt" else {}
            else:
                body = (
                    {"daily": daily}
                    if "daily" in query
                    else {"current": {"temperature_2m": -3.5, "weather_code": 0}}
                )
            self.send_response(429 if server.error else 200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.queries = []
    server.error = ""
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("TRACECHAT_WEATHER_URL", f"http://127.0.0.1:{server.server_port}?apikey=paid")
    monkeypatch.setattr(open_meteo, "CACHE_SECONDS", 10**12)
    open_meteo._fetch.cache_clear()
    yield server
    server.shutdown()
    server.server_close()


def test_weather_is_fetched_once_and_credited(meteo):
    for _ in range(2):
        result = get_current_weather("北京", Context())
    assert (result.value["temperature_c"], result.value["condition"]) == (-3.5, "晴")
    assert "Open-Meteo" in result.credit[0]
    assert [(query["latitude"], query["apikey"]) for query in meteo.queries] == [("39.91", "paid")]


def test_a_forecast_keeps_its_gaps(meteo):
    result = get_n_day_weather_forecast("Shenzhen", 2, Context())
    assert [(day["condition"], day["high_c"]) for day in result.value["forecast"]] == [
        ("Heavy thunderstorm", 21.5),
        (None, None),
    ]
    assert result.chart.series["High"] == [21.5, None]
    assert result.value["forecast"][0]["precipitation_mm"] == 4.2


def test_the_paid_service_has_a_host_for_places(monkeypatch):
    monkeypatch.setenv("TRACECHAT_WEATHER_URL", "https://customer-api.open-meteo.com/v1/forecast?apikey=k")
    assert [open_meteo.address_of(service, "/v1/x", {}) for service in ("api", "geocoding-api")] == [
        "https://customer-api.open-meteo.com/v1/x?apikey=k",
        "https://customer-geocoding-api.open-meteo.com/v1/x?apikey=k",
    ]


def test_a_small_place_is_looked_up(meteo):
    assert get_current_weather("Hallstatt", Context()).value["place"] == "Hallstatt, Austria"
    with pytest.raises(ToolError, match="No such city"):
        get_current_weather("Narnia", Context())


def test_weather_is_never_invented(meteo):
    meteo.error = "Minutely limit exceeded"
    with pytest.raises(ToolError, match="Minutely limit exceeded"):
        get_current_weather("Paris", Context())
    meteo.shutdown()
    meteo.server_close()
    with pytest.raises(ToolError, match="could not be reached"):
        get_current_weather("Paris", Context())


def test_sample_weather_says_so_and_needs_no_network(meteo):
    assert "sample data" in get_current_weather("Paris", Context(sample_data=True)).value["source"]
    assert meteo.queries == []
