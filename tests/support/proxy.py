"""An HTTP or SOCKS 5 proxy that sends every request to one port on loopback, whichever host it names."""

import selectors
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

SOCKS = b"\x05"


class Proxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target_port = target_port
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.asked_for = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Handler(BaseRequestHandler):
    def handle(self):
        client = self.request
        if client.recv(1, socket.MSG_PEEK) == SOCKS:
            client.recv(100)
            client.sendall(SOCKS + b"\x00")
            self.server.asked_for.append(client.recv(300)[5:-2].decode())
            client.sendall(SOCKS + b"\x00\x00\x01" + bytes(6))
        else:
            self.server.asked_for.append(client.recv(300, socket.MSG_PEEK).split(b"/")[2].decode())
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            ready = selectors.DefaultSelector()
            ready.register(client, selectors.EVENT_READ, target)
            ready.register(target, selectors.EVENT_READ, client)
            while True:
                for source, _ in ready.select():
                    if not (data := source.fileobj.recv(65536)):
                        return
                    source.data.sendall(data)
