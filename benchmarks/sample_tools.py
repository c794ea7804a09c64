"""The tools that benchmarks/provider.py calls, besides the built-in ones."""

import os
import random
import time
from pathlib import Path

from tools import tool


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
