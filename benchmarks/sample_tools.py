"""The tools that benchmarks/provider.py calls, besides the built-in ones."""

import asyncio
import os
import random
import sys
import time
from pathlib import Path

from django.contrib.auth.models import User

from tools import Chart, tool


def _counted(key: str) -> str:
    with Path(os.environ["TRACECHAT_DATA_DIR"], "runs").open("a") as runs:
        runs.write(key + "\n")
    time.sleep(random.Random(key).uniform(0, 1))
    return key


@tool
def once(key: str) -> str:
    return _counted(key)


@tool(needs_approval=True)
def once_approved(key: str) -> str:
    return _counted(key)


@tool(idempotent=True)
def repeatable(key: str) -> str:
    return _counted(key)


@tool
def big(shape: str) -> object:
    rows = [{"id": n, "city": "北京", "note": "a mild and dry day"} for n in range(90_000)]
    return rows if shape == "records" else "0123456789" * 500_000


@tool
def huge() -> str:
    return "0123456789" * 1_000_000


@tool
def plot() -> Chart:
    return Chart(list(range(500)), {f"s{n}": [random.random() for _ in range(500)] for n in range(6)})


@tool(timeout=0.2)
def stuck() -> None:
    User.objects.count()
    time.sleep(3600)


@tool(timeout=8)
def slow() -> None:
    time.sleep(3600)


@tool
async def leave() -> None:
    async def exit_now() -> None:
        sys.exit(1)

    await asyncio.gather(exit_now())


@tool
async def block() -> None:
    time.sleep(3)


@tool(
    schema={"type": "object", "properties": {"name": {"type": "string", "pattern": r"^([A-Za-z0-9]+\s?)+$"}}}
)
def greet(name: str) -> str:
    return name
