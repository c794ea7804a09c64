"""Real servers and commands, as separate processes on the tests' database."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from django.db import connection

ROOT = Path(__file__).resolve().parents[2]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def needs(thing, how):
    """A missing program skips a test, except in CI."""
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(how)
    return thing


def program(*names):
    return next(filter(None, map(shutil.which, names)), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**changes):
    env = os.environ | {"DJANGO_ALLOW_ASYNC_UNSAFE": ""}
    if connection.vendor == "postgresql":
        env["DATABASE_URL"] = (
            urlsplit(env["DATABASE_URL"])._replace(path=connection.settings_dict["NAME"]).geturl()
        )
    return env | {name: str(value) for name, value in changes.items()}


def manage(*arguments, stdin=subprocess.DEVNULL, **env):
    command = [sys.executable, ROOT / "manage.py", *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**env), stdin=stdin, capture_output=True, text=True, timeout=90
    )


class Server:
    def __init__(self, *arguments, **env):
        self.port = free_port()
        self.arguments = arguments
        self.env = env
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def start(self, wait=True):
        command = [sys.executable, ROOT / "manage.py", "serve", "--port", str(self.port), *self.arguments]
        self.process = subprocess.Popen(
            command, env=environment(**self.env), stdout=self._log, stderr=self._log
        )
        if wait:
            eventually(self._answers, 40)
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(20)

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return urlopen(f"{self.url}/healthz", timeout=20).status == 200
        except OSError:
            return False
