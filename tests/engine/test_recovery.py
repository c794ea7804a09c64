import signal
import sqlite3
import threading
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from conversations import actions
from conversations.engine import endings, leases
from conversations.models import ToolCall, Trace, Turn
from conversations.record import results
from tests.support.gate import Gate
from tests.support.provider import calls, delta, says
from tests.support.site import eventually
from tests.support.visitor import Visitor, frames_until, status_of


def expire_leases():
    """Spares the tests the wait. The chaos benchmark lets leases run out by themselves."""
    Turn.objects.exclude(lease_until=None).update(lease_until=timezone.now() - timedelta(seconds=1))


def test_a_killed_server_loses_nothing_and_repeats_only_what_is_safe(
    servers, user, assistant, provider, gate, tmp_path
):
    server = servers()
    safe = Gate(tmp_path / "safe")
    provider.will(calls(("ping", {}), ("hold", gate.arguments), ("hold_safely", safe.arguments)))
    in_tools = Visitor(server, user).send(assistant)
    gate.wait_for_runs()
    safe.wait_for_runs()
    provider.will([delta(content="Half an ans"), threading.Event()])
    in_text = Visitor(server, user).send(assistant)
    eventually(lambda: Trace.of(in_text).answer)

    server.stop(signal.SIGKILL)
    safe.open()
    expire_leases()
    server.start()
    eventually(lambda: status_of(in_tools) == status_of(in_text) == "done")
    assert [call.status for call in Trace.of(in_tools).calls] == ["succeeded", "interrupted", "succeeded"]
    assert (gate.runs, safe.runs) == (1, 2) and "outcome is unknown" in str(provider.requests[2:])
    trace = Trace.of(in_text)
    assert [trace.said(round_).text for round_ in trace.rounds] == ["Half an ans", "OK."]


def test_sigterm_lets_a_tool_finish_and_hands_the_turn_over(servers, user, assistant, provider, gate):
    server = servers()
    provider.will(calls(("hold", gate.arguments)))
    in_tool = Visitor(server, user).send(assistant)
    gate.wait_for_runs()
    provider.will([delta(content="Half"), threading.Event()])
    in_text = Visitor(server, user).send(assistant)
    eventually(lambda: Trace.of(in_text).answer)

    server.process.terminate()
    eventually(lambda: status_of(in_text) == "queued")
    gate.open()
    assert server.process.wait(20) == 0 and status_of(in_tool) == "queued"
    server.start()
    eventually(lambda: status_of(in_tool) == status_of(in_text) == "done")
    assert (in_tool.calls.get().status, gate.runs, in_tool.crashes) == ("succeeded", 1, 0)
    assert "Traceback" not in server.log


def test_a_turn_that_keeps_killing_its_server_is_failed(servers, user, assistant, provider):
    server = servers()
    provider.will([0.2, *calls(("kill_server", {}))])
    turn = Visitor(server, user).send(assistant)
    for deaths in range(1, 5):
        assert server.process.wait(30) == -signal.SIGKILL
        expire_leases()
        server.start(wait=deaths == 4)
    eventually(lambda: status_of(turn) == "failed")
    assert turn.cause == "crashes" and turn.calls.get().status == "interrupted"


def test_an_approval_outlives_a_restart_and_two_clicks_run_it_once(servers, user, assistant, provider, gate):
    server = servers()
    provider.will(calls(("guarded", gate.arguments)))
    turn = Visitor(server, user).send(assistant)
    eventually(lambda: status_of(turn) == "waiting")
    server.stop(signal.SIGKILL)
    server.start()
    gate.open()
    path = f"/calls/{ToolCall.objects.get().pk}/decide/"
    clicks = [
        threading.Thread(target=Visitor(server, user).post, args=[path], kwargs={"decision": "approve"})
        for _ in range(4)
    ]
    for action in ("start", "join"):
        for click in clicks:
            getattr(click, action)()
    eventually(lambda: status_of(turn) == "done")
    assert gate.runs == 1


def test_a_stale_worker_cannot_write(chat):
    pk = chat.send().pk
    stale = leases.claim(pk)
    assert leases.claim(pk) is None
    expire_leases()
    assert leases.claim(pk).turn.epoch == 2
    with pytest.raises(leases.Superseded):
        endings.finish(stale.turn, {})


def test_past_its_capacity_a_server_queues_visibly(servers, user, assistant, provider, gate):
    server = servers(TRACECHAT_MAX_TURNS_PER_PROCESS=1)
    provider.will(calls(("hold", gate.arguments)))
    Visitor(server, user).send(assistant)
    gate.wait_for_runs()
    visitor = Visitor(server, user)
    turn = visitor.send(assistant)
    assert "Queued" in visitor.http.get(f"/c/{visitor.conversation}/").text
    gate.open()
    eventually(lambda: status_of(turn) == "done")


def test_a_locked_database_refuses_clearly_and_keeps_a_finished_result(
    servers, user, assistant, provider, gate
):
    server = servers()
    visitor = Visitor(server, user)
    second = Visitor(server, user)
    provider.will(calls(("hold", gate.arguments)), says("Still here."))
    with visitor.socket() as socket:
        turn = visitor.send(assistant)
        gate.wait_for_runs()
        if connection.vendor == "sqlite":
            with sqlite3.connect(connection.settings_dict["NAME"]) as other:
                other.execute("BEGIN IMMEDIATE")
                gate.open()
                refused = second.post(
                    f"/c/{second.conversation}/send/", text="Hi", assistant=assistant.pk, key="k"
                )
            assert refused.status_code == 503 and "Nothing was lost" in refused.text
        else:
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                    " WHERE datname = current_database() AND pid <> pg_backend_pid()"
                )
            gate.open()
        frames_until(socket, 'data-status="done"')
    assert (turn.calls.get().status, gate.runs, Trace.of(turn).answer) == ("succeeded", 1, "Still here.")


def test_a_stop_keeps_a_result_that_was_still_waiting_to_be_saved(chat, provider, monkeypatch):
    save = results.save
    keep = endings.keep_results
    tries = []

    def locked(ended, position):
        if ended:
            tries.append(position)
            raise OperationalError("database is locked")
        return []

    def unlock_and_keep(turn, ended):
        monkeypatch.setattr(results, "save", save)
        return keep(turn, ended)

    monkeypatch.setattr(results, "save", locked)
    monkeypatch.setattr(endings, "keep_results", unlock_and_keep)
    provider.will(calls(("ping", {})))
    running = chat.start(turn := chat.send())
    eventually(lambda: tries)
    actions.stop(chat.user, turn.pk)
    assert [(call.status, call.output) for call in running.result().calls] == [("succeeded", "pong")]
