"""Kills servers at seeded random moments while people chat, then checks the record.

With DATABASE_URL and REDIS_URL set, two servers share the work; otherwise one runs on SQLite.
"""

import argparse
import asyncio
import json
import os
import random
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator

import aiohttp

from benchmarks import harness
from benchmarks.harness import Process, Tab
from conversations.models import Message, Round, ToolCall, Turn

USERS = 20
STUCK_SECONDS = 120


class Person:
    def __init__(self, tab: Tab, servers: list[Process], dice: random.Random) -> None:
        self.tab = tab
        self.servers = servers
        self.dice = dice
        self.accepted: list[str] = []
        self.finished_calls: dict[int, str] = {}

    async def post(self, path: str, **data: object) -> aiohttp.ClientResponse:
        """Again and again, to any server, as someone would whose send keeps failing."""
        while True:
            self.tab.server = self.dice.choice(self.servers)
            try:
                return await self.tab.post(path, **data)
            except aiohttp.ClientResponseError as refusal:
                if refusal.status != 503:
                    raise
            except aiohttp.ClientError:
                await asyncio.sleep(0.2)

    async def take_turn(self, steady: bool = False) -> Turn:
        key = uuid.uuid4().hex
        text = f"chaos {key}" + (" approval=1" if self.dice.random() < 0.25 else "")
        response = await self.post(f"{self.tab.path}send/", text=text, assistant=self.tab.assistant, key=key)
        self.accepted.append(text)
        pk = int(response.headers["X-Turn"])
        async with asyncio.timeout(STUCK_SECONDS):
            while not (turn := Turn.objects.get(pk=pk)).is_finished:
                await asyncio.sleep(0.3)
                for call in turn.calls.all():
                    if call.is_undecided:
                        await self.post(
                            f"/calls/{call.pk}/decide/", decision=self.dice.choice(["approve"] * 3 + ["deny"])
                        )
                    elif not call.is_open:
                        self.finished_calls[call.pk] = call.status
                if not steady and self.dice.random() < 0.005:
                    await self.post(f"/turns/{pk}/stop/")
        return turn


def faults(people: list[Person]) -> Iterator[str]:
    stored = Counter(Message.objects.filter(role="user").values_list("content", flat=True))
    runs = Counter((harness.SCRATCH / "runs").read_text().split())
    calls = ToolCall.objects.in_bulk()
    for person in people:
        yield from (
            f"{text!r} is stored {stored[text]} times" for text in person.accepted if stored[text] != 1
        )
        yield from (
            f"call {pk} changed" for pk, status in person.finished_calls.items() if calls[pk].status != status
        )
    for call in calls.values():
        ran = runs.pop(json.loads(call.arguments)["key"], 0)
        allowed = {"succeeded": {1}, "interrupted": {0, 1}, "denied": {0}, "cancelled": {0}}.get(
            call.status, set()
        )
        if call.result_id is None or (ran not in allowed and not (call.name == "repeatable" and ran)):
            yield f"{call.name} call {call.pk} is {call.status} after {ran} runs"
    yield from (f"a tool ran with {key}, and no call records it" for key in runs)
    yield from (
        f"turn {t.pk} failed: {t.error}"
        for t in Turn.objects.filter(status="failed").exclude(cause="crashes")
    )


def text_lost(kills: list[float]) -> float:
    """The most that a cut answer's saved text trailed the kill, in seconds."""
    gaps = [0.0]
    for round_ in Round.objects.filter(cause="restart"):
        if stamps := harness.STAMP.findall(round_.draft.get("text", "")):
            saved = int(stamps[-1]) / 1000
            gaps.append(min(kill for kill in kills if kill > saved - 0.05) - saved)
    return max(gaps)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"--turns": 200, "--kills": 30, "--seed": 1}.items():
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    dice = random.Random(options.seed)
    kills = []
    harness.provider()
    servers = [
        harness.tracechat(TRACECHAT_TOOLS="benchmarks/sample_tools.py")
        for _ in range(2 if os.environ["REDIS_URL"] else 1)
    ]
    await asyncio.gather(*(server.ready() for server in servers))
    accounts = await harness.sign_in(servers[0], USERS)
    people = [
        Person(await Tab(servers[0], cookie).open(), servers, random.Random(dice.random()))
        for _, cookie in accounts
    ]

    async def kill() -> None:
        for _ in range(options.kills):
            await asyncio.sleep(dice.uniform(0.5, 6))
            (victim := dice.choice(servers)).kill()
            kills.append(time.time())
            victim.start()
            await victim.ready()

    async def chat(person: Person) -> None:
        while len(kills) < options.kills or sum(len(each.accepted) for each in people) < options.turns:
            await person.take_turn()

    await asyncio.gather(kill(), *map(chat, people))
    last_turns = await asyncio.gather(*(person.take_turn(steady=True) for person in people))
    found = [
        *faults(people),
        *(f"{t.conversation_id} cannot go on" for t in last_turns if t.status != "done"),
    ]
    await asyncio.gather(*(person.tab.close() for person in people))
    print(f"{len(kills)} kills. Turns: {dict(Counter(Turn.objects.values_list('status', flat=True)))}.")
    print(f"Calls: {dict(Counter(ToolCall.objects.values_list('status', flat=True)))}.")
    print(
        f"{Turn.objects.exclude(crashes=0).count()} turns were recovered; at most {text_lost(kills):.2f} s of text was lost."
    )
    print(
        "\n".join(found)
        or "No message lost, no tool run twice, no turn stuck, and every conversation went on."
    )
    sys.exit(bool(found))


if __name__ == "__main__":
    asyncio.run(main())
