import csv
import io
import json
import uuid
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from conversations.erasure import erase
from conversations.models import Conversation
from conversations.review import exports
from conversations.review.filters import LogFilter
from tests.support import strict
from tests.support.log import log
from tests.support.provider import calls, says


def test_an_export_has_each_call_once_across_its_batches(console, user, monkeypatch):
    monkeypatch.setattr(exports, "BATCH", 3)
    now = timezone.now()
    ids = [log(user, created_at=now - timedelta(hours=hours)) for hours in (1, 2, 2, 2, 2, 3, 3, 999)]
    lines = console.get("/review/export/jsonl/").getvalue().splitlines()
    assert [json.loads(line)["id"] for line in lines] == [*ids[5:7], *ids[1:5], ids[0]]


def test_csv_opens_in_excel_with_chinese_and_without_formulas(console, user, tmp_path):
    formulas = ["=1+1", " +A1", "-2", "@SUM(A1)", "\t=1"]
    for text in [*formulas, '北京, "x"\n;=1', "y" * 40_000]:
        log(user, text[:20], output=text, arguments=text, verdict_note=text)
    data = console.get("/review/export/csv/").getvalue()
    assert data.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    for column in ("tool", "arguments", "output", "verdict_note"):
        assert [row[column] for row in rows[:6]] == [*(f"'{text}" for text in formulas), '北京, "x"\n;=1']
    assert len(rows[6]["output"]) < 32_767
    call_command("export", "csv", tmp_path / "calls.csv")
    assert (tmp_path / "calls.csv").read_bytes() == data
    lines = console.get("/review/export/jsonl/?q=yyy").getvalue().splitlines()
    assert [json.loads(line)["output"] for line in lines] == ["y" * 40_000]


def test_conversations_export_with_their_tools(console, chat, provider):
    provider.will(calls(("echo", {"text": "北京"})))
    chat.ask(tools=["echo"])
    exported = json.loads(console.get("/review/export/conversations/").getvalue())
    strict.check_chat(exported)
    assert exported == {
        "messages": [*provider.requests[1]["messages"], {"role": "assistant", "content": "OK."}],
        "tools": provider.requests[1]["tools"],
    }


def test_a_filter_exports_the_branches_that_hold_its_calls(console, chat, provider):
    provider.will(calls(("ping", {})), says("First"), calls(("echo", {"text": "x"})), says("Second"))
    chat.regenerate(chat.ask())
    expected = {
        "": ["Second"],
        "tool=ping": ["First"],
        "tool=echo": ["Second"],
        "status=succeeded": ["Second", "First"],
    }
    for query, answers in expected.items():
        lines = console.get(f"/review/export/conversations/?{query}").getvalue().splitlines()
        assert [json.loads(line)["messages"][-1]["content"] for line in lines] == answers


def test_a_conversation_purged_during_an_export_is_left_out(chat):
    for _ in range(3):
        chat.pk = uuid.uuid4()
        chat.ask()
    lines = exports.lines(LogFilter({}), "conversations")
    next(lines)
    erase(Conversation.objects.filter(pk=chat.pk))
    assert len(list(lines)) == 1


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ("", 3),
        ("q=what?", 2),
        ("http://localhost:8000/review/", 2),
        ("/review/?q=what%3F&call=1", 1),
        ("?when=all", 3),
    ],
)
def test_the_command_takes_a_query_or_the_consoles_address(user, tmp_path, given, count):
    log(user)
    for days in (0, 8):
        log(user, output="what?", ago=timedelta(days))
    call_command("export", "jsonl", tmp_path / "out", "--filter", given)
    assert len((tmp_path / "out").read_text().splitlines()) == count


@pytest.mark.parametrize("zone", ["", "Asia", "Mars/Olympus", "../x"])
def test_the_command_names_a_bad_time_zone(tmp_path, zone):
    with pytest.raises(CommandError, match="No such time zone"):
        call_command("export", "csv", tmp_path / "out", "--time-zone", zone)
