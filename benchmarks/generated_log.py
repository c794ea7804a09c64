"""A seeded year of use, skewed as real logs are: a few people and tools make most of the calls."""

import json
import random
import uuid
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import count

from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from conversations.models import Conversation, Message, Provider, Round, Snapshot, ToolCall, Turn
from conversations.models.tool_call import INVALID

USERS = [f"user{n}" for n in range(200)]
TOOLS = [
    f"{verb}_{noun}"
    for noun in ("order", "weather", "ticket", "file", "invoice", "event", "customer", "flight")
    for verb in ("get", "search", "update", "delete")
]
# The last was retired half a year ago.
MODELS = [f"model{n}" for n in range(6)]
ENDINGS = {
    ("succeeded", ""): 930,
    ("failed", "tool_error"): 30,
    ("failed", "bad_arguments"): 15,
    ("failed", "timeout"): 8,
    ("failed", "unknown_tool"): 2,
    ("denied", ""): 8,
    ("interrupted", ""): 6,
    ("cancelled", ""): 1,
}
WORDS = [
    "order",
    "shipped",
    "北京",
    "total",
    "customer",
    "订单",
    "pending",
    "已发货",
    "address",
    "warehouse",
    "2027",
    "深圳",
    "refund",
]
TABLES = (Conversation, Turn, Message, Round, ToolCall)


class Year:
    def __init__(self) -> None:
        self.dice = random.Random(1)
        self.ids = count(1)
        self.rows = defaultdict(list)
        self.calls = 0
        self.users = User.objects.bulk_create(User(username=name) for name in USERS)
        provider = Provider.objects.create(name="Generated")
        self.assistants = {
            model: provider.assistants.create(name=model.replace("model", "assistant"), model=model).pk
            for model in MODELS
        }
        self.text = " ".join(self.dice.choices(WORDS, k=50_000))
        Snapshot.store(snapshots := [Snapshot.of(value) for value in ("", [], {"author": "generated"})])
        self.snapshots = dict(zip(("prompt", "tools", "options"), (s.pk for s in snapshots), strict=True))

    def skewed(self, values: list):
        return values[int((len(values) + 1) ** self.dice.random()) - 1]

    def words(self, usual: int) -> str:
        start = self.dice.randrange(100_000)
        return self.text[start : start + int(usual * self.dice.lognormvariate(0, 1.2))]

    def add(self, table: type, **fields: object) -> object:
        self.rows[table].append(row := {"id": next(self.ids)} | fields)
        return row["id"]

    def conversation(self, at: datetime) -> None:
        pk = uuid.UUID(int=self.dice.getrandbits(128))
        user = self.skewed(self.users).pk
        parent = None
        model = self.skewed(MODELS if (timezone.now() - at).days > 180 else MODELS[:-1])
        origin = self.dice.choices(["model", "provider", "import"], [989, 10, 1])[0]
        by = {
            "user": user,
            "model": model,
            "assistant": self.assistants[model],
            "origin": origin,
        }
        for depth in range(self.dice.randint(1, 7)):
            rating = self.dice.choices([0, 1, -1], [97, 2, 1])[0]
            place = {"conversation": pk, "parent": parent, "depth": depth, "submit_key": str(depth)}
            place["rated_at"] = at if rating else None
            place |= {"unsourced": int(self.dice.random() < 0.07), "answered_by": model}
            parent = self.add(
                Turn, **place, assistant=by["assistant"], status="done", rating=rating, created_at=at
            )
            self.turn(parent, at + timedelta(seconds=depth), by | {"rating": rating})
        self.add(Conversation, id=pk, owner=user, title=self.words(20)[:80], head=parent, updated_at=at)

    def turn(self, turn: int, at: datetime, by: dict) -> None:
        positions = count()

        def say(role: str, content: str) -> int:
            return self.add(Message, turn=turn, position=next(positions), role=role, content=content)

        def reply(content: str) -> int:
            usage = {"input_tokens": self.dice.randrange(9000), "output_tokens": len(content) // 4}
            known = {"model": by["model"], "started_at": at, "finished_at": at, **usage, **self.snapshots}
            return self.add(Round, turn=turn, message=say("assistant", content), message_count=1, **known)

        say("user", self.words(40))
        round_ = reply("")
        for position in range(self.dice.randint(1, 5)):
            call = self.call(at) | by | {"turn": turn, "round": round_, "position": position}
            self.add(ToolCall, **call, result=say("tool", call["output"]))
        reply(self.words(200))

    def call(self, at: datetime) -> dict:
        self.calls += 1
        name = self.skewed(TOOLS)
        output = self.words(300)
        ((status, failure),) = self.dice.choices(list(ENDINGS), list(ENDINGS.values()))
        return {
            "name": name,
            "status": status,
            "failure": failure,
            "error_group": failure and f"{failure} {self.skewed(range(20))}",
            "created_at": at,
            "duration_ms": (1 + TOOLS.index(name)) * self.dice.lognormvariate(3, 1),
            "verdict": self.dice.choices(["", "good", "bad"], [995, 3, 2])[0],
            "flags": 4 if failure in INVALID else self.dice.choices([0, 1, 2], [92, 4, 4])[0],
            "arguments": json.dumps(
                {"query": self.words(20), "amount": self.dice.randrange(600)}, ensure_ascii=False
            ),
            "summary": output[:200],
            "output": output,
            "output_chars": len(output),
        }

    def save(self) -> None:
        """`bulk_create` would take four times as long."""
        with transaction.atomic(), connection.cursor() as cursor:
            for table in TABLES:
                fields = {field.name: field for field in table._meta.concrete_fields}
                blank = {n: f.get_db_prep_save(f.get_default(), cursor.db) for n, f in fields.items()}
                values = [
                    [
                        *(
                            blank | {n: fields[n].get_db_prep_save(v, cursor.db) for n, v in row.items()}
                        ).values()
                    ]
                    for row in self.rows.pop(table)
                ]
                columns = ", ".join(f'"{field.column}"' for field in fields.values())
                marks = ", ".join(["%s"] * len(fields))
                cursor.executemany(f"INSERT INTO {table._meta.db_table} ({columns}) VALUES ({marks})", values)


def generate(calls: int) -> None:
    year = Year()
    start = timezone.now() - timedelta(days=365)
    while year.calls < calls:
        year.conversation(start + timedelta(days=365 * year.calls / calls))
        if len(year.rows[ToolCall]) > 5000 or year.calls >= calls:
            year.save()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), TABLES):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM ANALYZE")  # as autovacuum would have during the year
