import asyncio
import threading
from itertools import repeat

import pytest

from conversations.models import ToolCall
from conversations.web import threads
from tests.support.visitor import Visitor


def test_a_server_exits_in_the_middle_of_a_download(servers, reviewer):
    ToolCall.objects.bulk_create(ToolCall(user=reviewer, output="x" * 10**6) for _ in range(40))
    server, plain = servers(), {"Accept-Encoding": "identity"}
    with Visitor(server, reviewer).http.stream("GET", "/review/export/jsonl/", headers=plain) as download:
        assert download.status_code == 200
        server.stop()
    assert (server.process.returncode, "Traceback" in server.log) == (0, False)


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_download_frees_its_thread_once_the_reader_has_gone(is_cancelled):
    ended, sent = threading.Event(), []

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
        request = asyncio.create_task(threads.as_asgi(endless)(scope | {"headers": []}, None, send))
        return await asyncio.to_thread(ended.wait, 10)

    request = None
    assert asyncio.run(download())
