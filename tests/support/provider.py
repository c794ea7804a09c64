"""A strict provider on loopback that plays the replies a test gives it.

A reply is a Status, or a list of steps: a dict is an event, a str is raw text, a threading.Event is
waited for, a float is a pause, and DROP cuts the connection.
"""

import json
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import strict

DROP = object()
DONE = "data: [DONE]\n\n"


@dataclass
class Status:
    code: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def refuses(message, code=400, **headers):
    return Status(code, {"error": {"message": message}}, headers)


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def finish(reason="stop"):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def usage(tokens_in, tokens_out):
    return {"choices": [], "usage": {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}}


def piece(index=None, id=None, name=None, arguments=None, **more):
    def given(**fields):
        return {key: value for key, value in fields.items() if value is not None}

    return delta(
        tool_calls=[given(index=index, id=id, function=given(name=name, arguments=arguments), **more)]
    )


def says(*steps):
    return [*(delta(content=step) if isinstance(step, str) else step for step in steps), finish(), DONE]


def calls(*wanted):
    pieces = [
        piece(n, f"id{n}", name, json.dumps(arguments, ensure_ascii=False))
        for n, (name, arguments) in enumerate(wanted)
    ]
    return [*pieces, finish("tool_calls"), DONE]


class Provider(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = []
        self.listing = Status(200, {"data": [{"id": "scripted"}]})
        self.paths = []
        self.requests = []
        self.keys = []
        self.violations = []
        self.was_hung_up_on = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def will(self, *replies):
        self.replies += replies


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.keys.append(self.headers["Authorization"])
        self.server.last_headers = str(self.headers)
        self.answer(self.server.listing)

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.paths.append(self.path)
        server.requests.append(body)
        server.keys.append(self.headers["Authorization"])
        server.last_headers = str(self.headers)
        try:
            (strict.check_responses if self.path.endswith("/responses") else strict.check_chat)(body)
        except (AssertionError, ValueError) as violation:
            server.violations.append(str(violation))
            self.answer(refuses(str(violation)))
            return
        try:
            self.answer(server.replies.pop(0) if server.replies else says("OK."))
        except ConnectionError:
            server.was_hung_up_on.set()

    def answer(self, reply):
        if isinstance(reply, Status):
            data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
            self.begin(
                reply.code, {"Content-Type": "application/json", "Content-Length": len(data)} | reply.headers
            )
            self.wfile.write(data)
            return
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for step in [*reply, ""]:
            if step is DROP:
                self.connection.shutdown(socket.SHUT_RDWR)
                return
            if isinstance(step, threading.Event):
                step.wait(20)
            elif isinstance(step, float):
                time.sleep(step)
            else:
                data = (step if isinstance(step, str) else f"data: {json.dumps(step)}\n\n").encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def begin(self, code, headers):
        self.send_response(code)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def log_message(self, *args):
        pass
