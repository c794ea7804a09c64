"""Several processes on PostgreSQL and Redis."""

import signal
import subprocess
import threading

import psutil
import pytest
from django.db import connection

from conversations.models import ToolCall, Trace
from tests.support.provider import calls, delta, says
from tests.support.site import eventually, free_port, needs, program
from tests.support.visitor import Visitor, frames_until, status_of

pytestmark = pytest.mark.cluster


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self):
        command = [
            needs(program("redis-server"), "Install Redis"),
            "--port",
            str(self.port),
            "--bind",
            "127.0.0.1",
        ]
        self.process = subprocess.Popen([*command, "--save", ""], stdout=subprocess.PIPE)
        next(line for line in self.process.stdout if b"Ready to accept" in line)

    def stop(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def redis():
    needs(connection.vendor == "postgresql", "Set TEST_DATABASE_URL: see docs/contributing.md")
    redis = Redis()
    redis.start()
    yield redis
    redis.stop()


def test_a_turn_streams_to_and_is_steered_from_another_host(
    servers, redis, user, assistant, provider, gate, tmp_path
):
    one, two = (servers(REDIS_URL=redis.url, TRACECHAT_DATA_DIR=tmp_path / host) for host in "ab")
    here = Visitor(one, user)
    there = Visitor(two, user)
    provider.will(calls(("guarded", gate.arguments), ("hold", gate.arguments), ("rich", {"label": "x"})))
    provider.will([delta(content="Streaming"), threading.Event()])
    with there.socket(here.conversation) as socket:
        turn = here.send(assistant)
        frames_until(socket, "Needs your approval")
        there.post(f"/calls/{ToolCall.objects.get(name='guarded').pk}/decide/", decision="approve")
        gate.wait_for_runs(2)
        gate.open()
        frames_until(socket, "Streaming")
        there.post(f"/turns/{turn.pk}/stop/")
        frames_until(socket, 'data-status="stopped"')
        image = ToolCall.objects.get(name="rich").extras["files"][0]["id"]
        assert there.http.get(f"/files/{image}/").content.startswith(b"\x89PNG")

        provider.will([delta(content="Doomed"), threading.Event()], says("Taken over"))
        here.send(assistant)
        frames_until(socket, "Doomed")
        one.stop(signal.SIGKILL)
        frames_until(socket, "Taken over")


def test_turns_go_on_without_redis_and_stream_again_when_it_returns(
    servers, redis, user, assistant, provider
):
    visitor = Visitor(servers(REDIS_URL=redis.url), user)
    with visitor.socket() as socket:
        redis.stop()
        turn = visitor.send(assistant)
        eventually(lambda: status_of(turn) == "done")
        assert "OK." in visitor.http.get(f"/c/{visitor.conversation}/latest/").text
        redis.start()
        provider.will(says(*["Back ", 0.1] * 80))
        visitor.send(assistant)
        frames_until(socket, "Back")


def test_workers_share_a_port_and_a_dead_one_is_replaced(servers, redis, user, assistant):
    server = servers("--workers", "2", REDIS_URL=redis.url)

    def workers():
        return [
            child
            for child in psutil.Process(server.process.pid).children()
            if child.status() != "zombie" and "spawn_main" in str(child.cmdline())
        ]

    first, _ = workers()
    first.kill()
    eventually(lambda: len(workers()) == 2 and first not in workers())
    turn = Visitor(server, user).send(assistant)
    eventually(lambda: Trace.of(turn).answer == "OK.")
    running = workers()
    server.stop()
    assert not any(worker.is_running() for worker in running)
