"""Tools for tests, written as a user would write them."""

import base64
import os
import signal
import sys
import time
from pathlib import Path

from tools import Chart, Context, File, Result, ToolError, tool

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


@tool
def echo(text: str) -> str:
    """Return the text."""
    return text


@tool
def ping() -> str:
    return "pong"


@tool
def add(numbers: list[int]) -> int:
    return sum(numbers)


def _note_and_wait(path: str) -> str:
    with Path(path).open("a") as runs:
        runs.write("x")
    deadline = time.monotonic() + 20
    while not Path(f"{path}.go").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return "released"


@tool
def hold(path: str, context: Context) -> str:
    """Count this run in a file, then wait until PATH.go exists."""
    context.progress("holding")
    return _note_and_wait(path)


@tool(idempotent=True)
def hold_safely(path: str) -> str:
    return _note_and_wait(path)


@tool(needs_approval=True)
def guarded(path: str) -> str:
    return _note_and_wait(path)


@tool(timeout=0.1)
def hang() -> None:
    time.sleep(5)


@tool(idempotent=True)
def kill_server() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


@tool(freeform=True)
def run_sql(query: str) -> str:
    return f"ran {query}"


@tool
def fail(how: str, message: str = "the disk is on fire", within: float = float("inf")) -> Result:
    if how == "malformed":
        return Result("ok", files=File("a", b""))
    if how == "exit":
        sys.exit(3)
    raise ToolError(message) if how == "expected" else RuntimeError(message)


@tool
def awkward(kind: str, size: int = 0) -> object:
    values = {
        "none": None,
        "empty": "",
        "nul": "a\0b",
        "surrogate": "a\ud83db",
        "nan": {"mean": float("nan")},
    }
    return values.get(kind, "0123456789" * (size // 10))


@tool
def rich(label: str) -> Result:
    files = [
        File(f"{label}.png", PIXEL),
        File("page.html", b"<script>alert(1)</script>"),
        File("a.svg", b"<svg/>"),
    ]
    chart = Chart([label], {label: [1]}, kind="bar", unit=label)
    return Result([{label: label}], summary=label, chart=chart, files=files, credit=(label, label))
