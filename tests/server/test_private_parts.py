"""What chatsite/server/ overrides or reads in its libraries. If one of these has gone, read that code again."""

import subprocess
import sys

from tests.support.site import ROOT

# In a process of its own, since importing Daphne installs a reactor.
CHECK = """
import inspect
from a2wsgi.wsgi import WSGIResponder
from daphne.server import Server
from daphne.http_protocol import WebRequest
from twisted.internet.abstract import FileDescriptor

def arguments(function):
    return " ".join(inspect.signature(function).parameters)

assert arguments(WSGIResponder) == "app executor send_queue_size"
assert arguments(WSGIResponder.wsgi) == "self environ start_response"
assert arguments(WSGIResponder.send) == "self message"
assert arguments(Server.handle_reply) == "self protocol message"
assert arguments(Server.kill_all_applications) == "self"
assert arguments(WebRequest.handleContentChunk) == "self data"
assert arguments(WebRequest.requestReceived) == "self command path version"
assert arguments(WebRequest.handle_exception) == "self exception"
assert "self._response_started" in inspect.getsource(WebRequest.__init__)
assert '"disconnected"' in inspect.getsource(Server.protocol_disconnected)

transport = FileDescriptor()
transport.connected = True
transport.startWriting = lambda: None
transport.write(b"12345")
assert len(transport.dataBuffer) - transport.offset + transport._tempDataLen == 5
"""


def test_the_libraries_still_have_the_parts_that_we_lean_on():
    run = subprocess.run([sys.executable, "-c", CHECK], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
