import html
import re
from datetime import timedelta

from tests.support.log import listed, log


def test_each_figure_stands_beside_that_of_the_period_before(console, user):
    log(user, verdict="good")
    log(user, status="failed", verdict="bad")
    log(user, ago=timedelta(days=8), status="failed")
    log(user, ago=timedelta(days=15))
    tiles = console.get("/review/dashboard/").context["tiles"]
    assert [(tile.value, tile.before, tile.trend) for tile in tiles[1:4]] == [
        ("2", "1", "up"),
        ("50.0%", "100.0%", "down"),
        ("1 / 1", "0 / 0", "up"),
    ]
    assert {tile.before for tile in console.get("/review/dashboard/?when=all").context["tiles"]} == {""}


def test_a_row_with_an_empty_name_or_message_links_to_its_own_calls_alone(console, user):
    log(user, "", status="failed", failure="unknown_tool", error_group="")
    log(user, status="failed", failure="tool_error", error_group="")
    log(user, status="failed", failure="tool_error", error_group="Boom")
    page = console.get("/review/dashboard/").text
    figures = re.findall(r'href="(/review/\?[^"]*)">\s*(?:<b>)?(\d+)\s*(?:</| ×)', page)
    assert len(figures) == 5
    assert [len(listed(console, html.unescape(link))) for link, _ in figures] == [int(n) for _, n in figures]
