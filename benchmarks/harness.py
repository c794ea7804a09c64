"""What the benchmarks share: a scratch site, its processes, and a client that acts as the page does.

Importing this sets Django up on a new data folder. DATABASE_URL and REDIS_URL pass through.
"""

import asyncio
import atexit
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import aiohttp
import django
import psutil

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = Path(tempfile.mkdtemp(prefix="tracechat-benchmark-"))
PASSWORD = "a benchmark's password"
STAMP = re.compile(r"T(\d{13})T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


PROVIDER_PORT = free_port()
os.environ |= {
    "DJANGO_SETTINGS_MODULE": "chatsite.settings",
    "DJANGO_ALLOW_ASYNC_UNSAFE": "1",
    "PYTHONDONTWRITEBYTECODE": "",
    "TRACECHAT_DATA_DIR": str(SCRATCH),
    "TRACECHAT_SECRET_KEY": uuid.uuid4().hex,
    "OPENAI_BASE_URL": f"http://127.0.0.1:{PROVIDER_PORT}/v1",
    "OPENAI_API_KEY": "sk-benchmark-key",
}
os.environ |= {name: os.environ.get(name, "") for name in ("DATABASE_URL", "REDIS_URL")}
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
django.setup()

from django.contrib.auth.hashers import make_password  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402

from conversations.management import startup  # noqa: E402

startup.migrate()


class Process:
    def __init__(
        self, *command: object, port: int, cwd: Path = ROOT, stderr: object = None, **env: object
    ) -> None:
        self.stderr = stderr
        self.command = [str(part) for part in command]
        self.port = port
        self.cwd = cwd
        self.env = os.environ | {"DJANGO_ALLOW_ASYNC_UNSAFE": ""} | {k: str(v) for k, v in env.items()}
        self.url = f"http://127.0.0.1:{port}"
        self.start()
        atexit.register(self.kill)

    def start(self) -> None:
        self.started = time.time()
        self.child = psutil.Popen(
            self.command, cwd=self.cwd, env=self.env, stdout=subprocess.DEVNULL, stderr=self.stderr
        )

    def kill(self) -> None:
        if self.child.poll() is None:
            self.child.kill()
            self.child.wait()

    async def ready(self, path: str = "/healthz") -> float:
        """Seconds from the start until it answers."""
        async with asyncio.timeout(90), aiohttp.ClientSession() as http:
            while True:
                try:
                    async with http.get(self.url + path):
                        return time.time() - self.started
                except aiohttp.ClientError:
                    await asyncio.sleep(0.02)

    @property
    def cpu(self) -> float:
        return sum(self.child.cpu_times()[:2])

    @property
    def megabytes(self) -> float:
        return self.child.memory_info().rss / 2**20


def tracechat(**env: object) -> Process:
    port = free_port()
    return Process(sys.executable, "manage.py", "serve", "--port", port, port=port, **env)


def provider() -> Process:
    return Process(sys.executable, "-m", "benchmarks.provider", PROVIDER_PORT, port=PROVIDER_PORT)


def pin(core: int, *processes: psutil.Process) -> None:
    for process in processes:
        for thread in process.threads():
            os.sched_setaffinity(thread.id, {core})


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))] if values else float("inf")


async def median_of(runs: int, measure) -> float:
    return statistics.median([await measure() for _ in range(runs)])


def session(cookie: str = "") -> aiohttp.ClientSession:
    headers = {"Cookie": cookie} if cookie else {}
    return aiohttp.ClientSession(
        headers=headers, cookie_jar=aiohttp.CookieJar(unsafe=True), raise_for_status=True
    )


async def sign_in(server: Process, count: int, **fields: object) -> list[tuple[User, str]]:
    """New accounts, each with the cookies that the sign-in form gave it."""
    password = make_password(PASSWORD)
    slots = asyncio.Semaphore(2)

    async def one() -> tuple[User, str]:
        user = User.objects.create(username=uuid.uuid4().hex, password=password, **fields)
        async with slots, session() as http:
            page = await (await http.get(f"{server.url}/accounts/login/")).text()
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', page)[1]
            form = {"username": user.username, "password": PASSWORD, "csrfmiddlewaretoken": token}
            await http.post(f"{server.url}/accounts/login/", data=form, allow_redirects=False)
            return user, "; ".join(f"{cookie.key}={cookie.value}" for cookie in http.cookie_jar)

    return await asyncio.gather(*(one() for _ in range(count)))


class Reader:
    """The timings of one answer."""

    def __init__(self) -> None:
        self.sent = time.time() * 1000
        self.first = None
        self.bytes = 0
        self.lags: dict[str, float] = {}

    def feed(self, text: str) -> None:
        now = time.time() * 1000
        self.bytes += len(text.encode())
        for stamp in STAMP.findall(text):
            self.lags.setdefault(stamp, now - int(stamp))
            self.first = self.first or now - self.sent


class Tab:
    def __init__(self, server: Process, cookie: str) -> None:
        self.server = server
        self.http = session(cookie)

    async def open(self, path: str = "/") -> "Tab":
        page = await (await self.http.get(self.server.url + path)).text()
        self.path = re.search(r'data-url="(/c/[^"]+)', page)[1]
        self.assistant = re.search(r'<option value="(\d+)" selected', page)[1]
        self.headers = {
            "X-CSRFToken": re.search(r'csrf-token" content="(\w+)', page)[1],
            "HX-Request": "true",
        }
        self.socket = await self.http.ws_connect(
            f"{self.server.url}{self.path}socket/", origin=self.server.url
        )
        await (await self.http.get(f"{self.server.url}{self.path}latest/")).read()
        return self

    async def post(self, path: str, **data: object) -> aiohttp.ClientResponse:
        async with self.http.post(self.server.url + path, data=data, headers=self.headers) as response:
            await response.read()
            return response

    async def ask(self, prompt: str) -> Reader:
        reader = Reader()
        line = ""
        has_begun = False
        form = {"text": prompt, "assistant": self.assistant, "key": uuid.uuid4().hex}
        posting = asyncio.create_task(self.post(f"{self.path}send/", **form))
        async for message in self.socket:
            reader.feed(message.data)
            line = line + message.data if not line.endswith("\n") else message.data
            if line.endswith("\n") and line.startswith('{"html"'):
                status = re.search(r'data-status="(\w+)"', json.loads(line)["html"])[1]
                has_begun |= status == "running"  # the turn before may have ended with two frames
                if has_begun and status != "running":
                    await posting
                    assert status == "done", status
                    return reader
        raise ConnectionError("The socket closed.")

    async def close(self) -> None:
        await self.socket.close()
        await self.http.close()
