"""Tools for tests, written as a user would write them."""

import asyncio
import base64
import os
import signal
import sys
import time
from pathlib import Path
from typing import Literal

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


@tool(title="Pay back")
def refund(ledger: str, amount: int = 899) -> str:
    """Pay money back, by adding a line to a file."""
    with Path(ledger).open("a") as payments:
        payments.write(f"{amount}\n")
    return f"paid {amount}"


@tool
def substitute(text: str, old: str, new: str = "DEFAULT", limit: int | None = 1, loud: bool = False) -> str:
    return text.replace(old, new, -1 if limit is None else limit)


@tool
async def misbehave(how: str) -> str:
    async def leave() -> None:
        sys.exit(3)

    if how == "exit":
        await asyncio.gather(leave())
    else:
        _note_and_wait(how)  # blocks the loop that it is on
    return "done"


@tool(
    schema={"type": "object", "properties": {"name": {"type": "string", "pattern": r"^([A-Za-z0-9]+\s?)+$"}}}
)
def greet(name):
    return f"Hello, {name}"


@tool
def plot(kind: str = "line") -> Chart:
    return Chart(
        list(range(500)), {f"s{n}": [(n + 1) * (x % 50) for x in range(500)] for n in range(6)}, kind
    )


@tool(schema={"properties": {"pattern": {"type": "string", "pattern": r"\d{4}"}}}, idempotent=True)
def find_order(pattern):
    return f"order {pattern}"


@tool(idempotent=True)
def tag_order(size: Literal[1, 2], tags: dict | None = None):
    return [size, tags]


@tool(idempotent=True)
def give(value: dict | list) -> object:
    return value


@tool
def draw(labels: list[str], values: list[float], unit: str = "", kind: str = "line") -> Chart:
    return Chart(labels, {"figure": values}, kind, unit)


@tool(title="Look up order", idempotent=True)
def get_order() -> dict:
    return {
        "order_id": "A1013",
        "delivered_on": "2026-12-29",
        "items": [
            {"sku": "RC-3L", "item": "Rice cooker", "price": 899.00},
            {"sku": "ST-24", "item": "Steamer tray", "price": 45.00},
        ],
    }


@tool(idempotent=True)
def price_list() -> Result:
    return Result("Here it is.", files=[File("prices.csv", b"item,price\nKettle,129\n")])
