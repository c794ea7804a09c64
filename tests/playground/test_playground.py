import html
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from django.contrib.auth.models import User
from django.core.management import call_command

from conversations import toolbox
from conversations.models import Message, Note, ToolCall
from conversations.models.accounts import ASK_ACCOUNT
from tests.support.provider import calls
from tests.support.visitor import Visitor


def test_running_again_shows_both_results_and_changes_no_conversation(server, chat, provider, admin):
    provider.will(calls(("add", {"numbers": [100, 11]})))
    url = f"/tools/add/?again={chat.ask().calls[0].pk}"
    visitor = Visitor(server, admin)
    messages = Message.objects.count()
    assert "[100, 11]</textarea>" in visitor.http.get(url).text
    assert "numbers.0" in visitor.post(url, **{"argument-numbers": '["x"]'}).text
    text = visitor.post(url, **{"argument-numbers": "[200, 22]"}).text
    assert text.index(">111<") < text.index(">222<")
    manual = ToolCall.objects.get(origin="manual")
    assert (manual.user, manual.turn, manual.status, Message.objects.count()) == (
        admin,
        None,
        "succeeded",
        messages,
    )


def test_a_manual_run_asks_first_and_again_after_an_edit(server, admin):
    visitor = Visitor(server, admin)
    form = {"argument-title": "T", "argument-text": "one\ntwo"}
    approval = html.unescape(
        re.search(r'name="approved" value="(.*?)"', visitor.post("/tools/save_note/", **form).text)[1]
    )
    visitor.post("/tools/save_note/", approved=approval, **form | {"argument-text": "changed"})
    assert not Note.objects.exists()
    visitor.post("/tools/save_note/", approved=approval, **form)
    call = ToolCall.objects.get()
    assert (Note.objects.get().owner, call.decided_by, json.loads(call.arguments)["text"]) == (
        admin,
        admin,
        "one\ntwo",
    )


def test_mcp_tools_reach_other_users_only_through_an_assistant(chat, user, admin, assistant, monkeypatch):
    tool = replace(toolbox.registry().tools["ping"], name="mcp_ping", restricted=True)
    monkeypatch.setattr(toolbox.hub(), "tools", {"mcp_ping": tool})
    people = (user, admin, User(username=ASK_ACCOUNT))
    assert ["mcp_ping" in toolbox.offered(assistant, person) for person in people] == [False, True, True]
    assert chat.ask(tools=["mcp_ping"]).turn.tools == []
    assistant.tools = ["mcp_ping"]
    assert "mcp_ping" in toolbox.offered(assistant, user)


def test_an_exit_cuts_a_long_manual_run_short(servers, admin, gate):
    server = servers()
    with ThreadPoolExecutor() as threads:
        form = {"argument-path": gate.arguments["path"]}
        page = threads.submit(Visitor(server, admin).post, "/tools/hold/", **form)
        gate.wait_for_runs()
        server.stop()
    assert "outcome is unknown" in page.result().text and ToolCall.objects.get().status == "interrupted"


def test_sending_the_same_form_twice_runs_once(server, admin, ledger):
    visitor = Visitor(server, admin)
    for key in ("first", "first", "second"):
        assert "paid 899" in visitor.post("/tools/refund/", key=key, **{"argument-ledger": ledger.path}).text
    assert ledger.paid == [899, 899]


def test_runs_made_from_a_conversations_call_are_purged_with_it(server, chat, provider, admin):
    provider.will(calls(("echo", {"text": "private"})))
    again = chat.ask().calls[0].pk
    for _ in range(2):
        Visitor(server, admin).post(f"/tools/echo/?again={again}", **{"argument-text": "private"})
        again = ToolCall.objects.latest("pk").pk
    Visitor(server, admin).post("/tools/echo/", **{"argument-text": "unrelated"})
    call_command("purge", "--user", "owner")
    assert [call.output for call in ToolCall.objects.all()] == ["unrelated"]
