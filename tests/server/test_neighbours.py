"""One tool or request cannot stop the server for others. benchmarks/neighbours.py times the same cases."""

import asyncio
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from django.db import connection

from conversations.models import ToolCall, Trace
from tests.support.provider import calls, delta
from tests.support.site import eventually
from tests.support.visitor import Visitor, status_of
from tools import Context, threads, tool
from tools.execution import Executor


def test_an_exit_in_an_async_tools_subtask_fails_only_that_call(servers, user, assistant, provider):
    server = servers()
    for _ in range(2):
        provider.will(calls(("misbehave", {"how": "exit"})))
        turn = Visitor(server, user).send(assistant)
        eventually(lambda turn=turn: status_of(turn) == "done")
        assert turn.calls.get().output == "SystemExit: 3"
    assert "sample_tools.py" in server.log


def test_an_async_tool_that_blocks_holds_up_no_other_turn(server, user, stranger, assistant, provider, gate):
    provider.will(calls(("misbehave", {"how": str(gate.path)})))
    blocked = Visitor(server, user).send(assistant)
    gate.wait_for_runs()
    turn = Visitor(server, stranger).send(assistant)
    eventually(lambda: status_of(turn) == "done")
    assert status_of(blocked) == "running"
    gate.open()
    eventually(lambda: status_of(blocked) == "done")


def test_a_pattern_that_backtracks_fails_its_call_and_the_next_is_checked_as_usual(chat, provider):
    names = ["a" * 60 + "!", "Ada Lovelace", "!"]
    provider.will(calls(*(("greet", {"name": name}) for name in names)))
    slow, fitting, unfitting = (call.output for call in chat.ask().calls)
    assert "took over 2 s" in slow and fitting == "Hello, Ada Lovelace" and "does not match" in unfitting


def test_a_tool_with_many_hanging_calls_is_refused_until_they_end(
    chat, provider, gate, settings, monkeypatch
):
    settings.TOOL_SECONDS = 0.5
    monkeypatch.setattr(threads, "MAX_OVERDUE_PER_TOOL", 2)
    provider.will(calls(*[("hold", gate.arguments)] * 2), calls(("hold", gate.arguments), ("ping", {})))
    assert [call.failure for call in chat.ask().calls] == ["timeout", "timeout", "not_allowed", ""]
    gate.open()
    eventually(lambda: not any(thread.name == "tool hold" for thread in threading.enumerate()))
    provider.will(calls(("hold", gate.arguments)))
    assert chat.ask().calls[0].status == "succeeded"


def test_waiting_for_a_thread_is_not_charged_to_a_tools_timeout(monkeypatch):
    monkeypatch.setattr(threads, "MAX_THREADS_PER_TOOL", 1)

    @tool(timeout=1)
    def steady() -> None:
        time.sleep(0.3)

    async def run_five():
        return await asyncio.gather(*(Executor(30).run(steady.tool, "", Context()) for _ in range(5)))

    assert [outcome.failure for outcome in asyncio.run(run_five())] == [None] * 5


def test_hanging_runs_leave_even_their_own_user_a_working_site(servers, admin, gate):
    visitor = Visitor(servers(), admin)
    with ThreadPoolExecutor(30) as clicks:
        for _ in range(30):
            clicks.submit(visitor.post, "/tools/hold/", **{"argument-path": str(gate.path)})
        gate.wait_for_runs(12)
        assert [visitor.http.get(path).status_code for path in ("/healthz", "/")] == [200, 200]
        assert not ToolCall.objects.exclude(status="running").exists()
        gate.open()


@pytest.fixture
def cramped(servers):
    """A server whose files can grow to 8 MB, or whatever `leave_room` says."""
    if connection.vendor != "sqlite" or not hasattr(psutil.Process, "rlimit"):
        pytest.skip("It limits the size of SQLite's files, which takes Linux")
    connection.cursor().execute("VACUUM")
    connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    server = servers()
    server.leave_room = lambda size: psutil.Process(server.process.pid).rlimit(
        resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)
    )
    server.leave_room(8_000_000)
    return server


def test_a_result_that_cannot_fit_is_cut_and_the_turn_goes_on(cramped, user, assistant, provider):
    provider.will(calls(("awkward", {"kind": "long", "size": 9_000_000})))
    turn = Visitor(cramped, user).send(assistant)
    eventually(lambda: status_of(turn) == "done")
    call = turn.calls.get()
    assert (call.status, call.extras["is_cut"]) == ("succeeded", True)
    assert "disk was full" in provider.requests[1]["messages"][-1]["content"]


def test_on_a_full_disk_health_fails_and_stop_cuts_the_provider_off(cramped, user, assistant, provider):
    visitor = Visitor(cramped, user)
    provider.will([step for _ in range(1000) for step in (delta(content="word "), 0.05)])
    turn = visitor.send(assistant)
    eventually(lambda: Trace.of(turn).answer)
    cramped.leave_room(1)
    eventually(lambda: visitor.http.get("/healthz").status_code == 503)
    assert "disk is full" in visitor.post(f"/turns/{turn.pk}/stop/").text
    eventually(provider.was_hung_up_on.is_set)

    cramped.leave_room(resource.RLIM_INFINITY)
    eventually(lambda: status_of(turn) == "stopped")
    assert visitor.http.get("/healthz").text == "ok" and len(provider.requests) == 1
