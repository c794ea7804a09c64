"""What marking costs: for a whole conversation, as on import, and for the next call and answer in it."""

import io
import json
import operator
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks import harness
from conversations.interchange.importing import import_file
from conversations.marking import live, stored
from conversations.marking.walk import Marker
from conversations.models import Conversation, Trace

dice = random.Random(1)


def order(number: int) -> dict:
    return {
        "order_id": f"A{100_000 + number}",
        "placed_at": f"2026-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}T{dice.randrange(24):02}:30:00",
        "item": dice.choice(["Rice cooker", "Kettle", "电饭煲", "Steamer tray"]),
        "quantity": dice.randint(1, 5),
        "price": dice.randrange(100, 200_000) / 100,
    }


def as_csv(orders: list[dict]) -> str:
    return "\n".join(",".join(map(str, each.values())) for each in orders)


def turn(orders: list[dict], write: Callable, is_invented: bool) -> list[dict]:
    """The answer is about one of the last orders, and may add a total that is in no source."""
    about = orders[-2]
    call = {
        "id": "1",
        "function": {"name": "orders", "arguments": json.dumps({"from": orders[0]["order_id"]})},
    }
    answer = f"Order {about['order_id']} of {about['placed_at'][:10]} cost ${about['price']:,.2f}."
    return [
        {"role": "user", "content": f"Show the orders from {orders[0]['order_id']} on."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": write(orders)},
        {"role": "assistant", "content": answer + " That makes $31,415.92 in all." * is_invented},
    ]


def conversation(sizes: list[int], write: Callable, is_invented: bool) -> Conversation:
    numbers = iter(range(10**6))
    turns = [turn([order(next(numbers)) for _ in range(size)], write, is_invented) for size in sizes]
    data = json.dumps([message for each in turns for message in each]).encode()
    user = harness.User.objects.get_or_create(username="owner")[0]
    return import_file(user, io.BytesIO(data))[0]


def milliseconds(work: Callable) -> str:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1000)
    return f"{statistics.median(times):,.0f} ms"


def mark_last(trace: Trace, is_answered: bool) -> None:
    if is_answered:
        live.mark_answer(trace, operator.call)
    else:
        live.mark_calls(replace(trace, calls=[]), trace.calls, operator.call)


def main() -> None:
    cases = {
        "10 turns of 1 KB": ([8] * 10, json.dumps),
        "100 turns": ([8] * 100, json.dumps),
        "1,000 turns": ([8] * 1000, json.dumps),
        "A result of 1 MB, JSON": ([8200, 8], json.dumps),
        "10 MB": ([82_000, 8], json.dumps),
        "10 MB, CSV": ([205_000, 8], as_csv),
    }
    print("| | All of it | The next call | The next answer | With a value in no source |")
    for name, (sizes, write) in cases.items():
        plain, invented = (conversation(sizes, write, is_invented) for is_invented in (False, True))
        works = [
            partial(stored.mark, [invented.pk], Marker()),
            partial(mark_last, Trace.of(plain.head), False),
            partial(mark_last, Trace.of(plain.head), True),
            partial(mark_last, Trace.of(invented.head), True),
        ]
        print(f"| {name} | {' | '.join(map(milliseconds, works))} |", flush=True)


if __name__ == "__main__":
    main()
