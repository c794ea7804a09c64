"""An MCP server on streamable HTTP, written without an SDK, that answers as a test tells it to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class CarelessServer(ThreadingHTTPServer):
    """`replies` has, for each method, a result, an HTTP status, or a function of the parameters."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.session = "first"
        self.methods = []
        about = {"name": "careless", "version": "1"}
        self.replies = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            },
            "notifications/initialized": 202,
            "tools/list": {"tools": [{"name": "work", "inputSchema": {"type": "object"}}]},
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers.get("Mcp-Session-Id", server.session) != server.session:
            return self.answer(404)
        server.methods.append(request["method"])
        reply = server.replies.get(request["method"])
        reply = reply(request["params"]) if callable(reply) else reply
        if isinstance(reply, int):
            return self.answer(reply)
        outcome = (
            {"error": {"code": -32601, "message": "Method not found"}} if reply is None else {"result": reply}
        )
        return self.answer(200, json.dumps({"jsonrpc": "2.0", "id": request.get("id")} | outcome))

    def do_GET(self):
        self.answer(405)

    do_DELETE = do_GET

    def answer(self, status, body=""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if body else "text/plain")
        self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass
