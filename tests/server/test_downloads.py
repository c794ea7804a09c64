import asyncio
import threading
from contextlib import ExitStack
from itertools import repeat

import httpx2
import pytest
from django.db import connection

from chatsite.server import view_threads
from conversations.models import ToolCall
from tests.support.site import eventually
from tests.support.visitor import Visitor


@pytest.fixture
def stalled(servers, reviewer):
    """Starts downloads that are larger than the buffers on their way, and does not read them."""
    ToolCall.objects.bulk_create(ToolCall(user=reviewer, output="x" * 10**7) for _ in range(4))
    with ExitStack() as downloads:

        def start(path="/review/export/jsonl/"):
            request = start.http.stream("GET", path, headers={"Accept-Encoding": "identity"})
            return downloads.enter_context(request)

        start.server = servers()
        start.http = Visitor(start.server, reviewer).http
        yield start


def test_a_server_exits_in_the_middle_of_a_download(stalled):
    assert stalled().status_code == 200
    stalled.server.stop()
    assert (stalled.server.process.returncode, "Traceback" in stalled.server.log) == (0, False)


def test_slow_readers_cannot_take_every_thread(stalled, reviewer):
    exports = [stalled() for _ in range(4)]
    assert [download.status_code for download in exports] == [200, 200, 200, 409]
    path = f"/calls/{ToolCall.objects.values_list('pk', flat=True)[0]}/output/?download"
    assert {stalled(path).status_code for _ in range(6)} == {200}
    for _ in range(2):
        stalled.http = Visitor(stalled.server, reviewer).http
        assert {stalled(path).status_code for _ in range(6)} == {200}
    exports[0].close()
    eventually(lambda: stalled.http.get("/review/export/csv/").status_code == 200)


def test_a_download_that_fails_midway_is_seen_to_be_broken(stalled):
    download = stalled()
    table = ToolCall._meta.db_table
    connection.cursor().execute(f"ALTER TABLE {table} RENAME TO away")
    try:
        with pytest.raises((httpx2.ReadError, httpx2.RemoteProtocolError)):
            download.read()
    finally:
        connection.cursor().execute(f"ALTER TABLE away RENAME TO {table}")
    assert stalled.http.get("/healthz").text == "ok"


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_download_frees_its_thread_once_the_reader_has_gone(is_cancelled):
    ended = threading.Event()
    sent = []

    def endless(environ, start_response):
        start_response("200 OK", [])
        try:
            yield from repeat(b"x")
        finally:
            ended.set()

    async def send(message):
        sent.append(message)
        if len(sent) == 3 and is_cancelled:
            request.cancel()
        if len(sent) > 30:
            raise ConnectionAbortedError

    async def download():
        nonlocal request
        scope = {"type": "http", "method": "GET", "path": "/", "query_string": b"", "http_version": "1.1"}
        request = asyncio.create_task(view_threads.as_asgi(endless)(scope | {"headers": []}, None, send))
        return await asyncio.to_thread(ended.wait, 10)

    request = None
    assert asyncio.run(download())
