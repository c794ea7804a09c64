"""How well values are traced in a log of OpenAI messages. docs/sources.md has the method.

The ids and amounts to look for are picked here, by patterns that owe nothing to the code under test.
"""

import argparse
import io
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from pathlib import Path

from benchmarks import harness
from conversations.interchange.importing import import_file
from conversations.llm.literals import structure, with_rows_as_records
from conversations.markup import commonmark
from conversations.models import ToolCall, Trace
from conversations.sources import fields, marks
from conversations.sources.prose import Prose

ID = re.compile(r"\b(?=\w*\d)(?=\w*[A-Za-z])\w{5,}\b", re.ASCII)
AMOUNT = re.compile(r"[$¥]\d+(?:,\d{3})*(?:\.\d+)?|\d+(?:,\d{3})*(?:\.\d+)?(?=元)", re.ASCII)
Branch = list[Trace]


def imported(logs: list[dict], name: str) -> list[Branch]:
    user = harness.User.objects.create(username=name)
    conversations = import_file(user, io.BytesIO("\n".join(map(json.dumps, logs)).encode()))
    return [Trace.load(list(each.turns.order_by("depth"))) for each in conversations]


def answers(branches: list[Branch]) -> Iterator[tuple[Branch, Trace, str]]:
    for branch in branches:
        for trace in branch:
            if trace.answer_round:
                yield branch, trace, trace.said(trace.answer_round).text


def traced(trace: Trace) -> set[str]:
    return {mark["text"] for mark in trace.turn.marks or [] if mark["found"]}


def changed(logs: list[dict], pattern: re.Pattern, change) -> list[dict]:
    def message(each: dict) -> dict:
        is_answer = each["role"] == "assistant" and each.get("content")
        return (
            each | {"content": pattern.sub(lambda match: change(match[0]), each["content"])}
            if is_answer
            else each
        )

    return [log | {"messages": list(map(message, log["messages"]))} for log in logs]


def share_lost(before: list[Branch], after: list[Branch], pattern: re.Pattern) -> str:
    """Of the values that had a source."""
    outcomes = [
        new not in traced(new_trace)
        for (_, trace, text), (_, new_trace, new_text) in zip(answers(before), answers(after), strict=True)
        for old, new in zip(pattern.findall(text), pattern.findall(new_text), strict=True)
        if old in traced(trace)
    ]
    return share(outcomes)


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / max(1, len(outcomes)):.1%})"


def content_at(branch: Branch, found: marks.Found) -> tuple[str, object]:
    """The field or message that a link leads to, and the record around it."""
    trace = branch[found["depth"]]
    if found["kind"] == "prompt":
        return trace.rounds[0].prompt.value, "the prompt"
    if found["kind"] == "message":
        return trace.question, trace.question
    output = trace.calls[found["number"]].output
    if not found["path"]:
        line = output.split("\n")[found.get("line", 1) - 1]
        return line, line
    data = structure(output)
    record = reduce(
        getitem, found["path"][:-1], with_rows_as_records(data) if isinstance(data, dict) else data
    )
    return str(found["path"][-1] if found.get("is_name") else record[found["path"][-1]]), record


def holds(branch: Branch, mark: marks.Mark, found: marks.Found) -> bool:
    """The place has what the link says it has. An id or an amount must also be the same one."""
    content, _ = content_at(branch, found)
    if found.get("text", "") not in content:
        return False
    if ID.fullmatch(mark["text"]) and content.isascii():
        return mark["text"].lower() in content.lower()
    if mark["text"].startswith("$") and not found.get("is_rounded"):
        numbers = re.findall(r"\d+(?:\.\d+)?", content.replace(",", ""))
        return float(mark["text"][1:].replace(",", "")) in map(float, numbers)
    return True


def print_links(branches: list[Branch], count: int, dice: random.Random) -> None:
    links = []
    for branch, trace, text in answers(branches):
        words = Prose(commonmark.to_html(text)).text
        located = marks.located(trace.turn.marks or [], words)
        links += [(branch, words, span, mark["found"][0]) for span, mark in located if mark["found"]]
    for number, (branch, words, (start, end), found) in enumerate(
        dice.sample(links, min(count, len(links))), 1
    ):
        around = f"{words[max(0, start - 100) : start]}«{words[start:end]}»{words[end : end + 20]}"
        place = f"{found.get('tool', found['kind'])} {fields.written(tuple(found.get('path', [])))}"
        print(f"{number}. {' '.join(around.split())}\n    {place}: {str(content_at(branch, found)[1])[:160]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--links", type=int, default=0, help="also print this many links, to be read")
    options = parser.parse_args()
    dice = random.Random(options.seed)
    logs = [json.loads(line) for line in options.log.read_text(encoding="utf-8").splitlines()]
    branches = imported(logs, "as written")
    calls = list(ToolCall.objects.all())

    def another_digit(word: str) -> str:
        at = dice.choice([index for index, character in enumerate(word) if character.isdigit()])
        return (
            word[:at] + dice.choice([digit for digit in "0123456789" if digit != word[at]]) + word[at + 1 :]
        )

    def a_little_more_or_less(amount: str) -> str:
        sign, whole, fraction = re.fullmatch(r"(\D?)([\d,]+)(.*)", amount).groups()
        number = abs(int(whole.replace(",", "")) + dice.choice([-1, 1]) * dice.randint(1, 9))
        return f"{sign}{number}{fraction}"

    ids = [word in traced(trace) for _, trace, text in answers(branches) for word in ID.findall(text)]
    links = [
        holds(branch, mark, found)
        for branch in branches
        for trace in branch
        for row in (trace.turn, *trace.calls)
        for mark in row.marks or []
        for found in mark["found"]
    ]
    print("Ids in answers that are traced:", share(ids))
    print("Links whose place holds the value:", share(links))
    for name, pattern, change in (("ids", ID, another_digit), ("amounts", AMOUNT, a_little_more_or_less)):
        after = imported(changed(logs, pattern, change), f"changed {name}")
        print(f"Changed {name} that lose their source:", share_lost(branches, after, pattern))
    for flag in ("unsourced", "repeated", "invalid"):
        print(f"Calls flagged {flag}:", share([flag in call.flag_names for call in calls]))
    invented = Counter(
        text for call in calls for text in marks.without_a_source(call.marks) if ID.fullmatch(text)
    )
    print("Ids in arguments that have no source:", dict(invented))
    print_links(branches, options.links, random.Random(options.seed))


if __name__ == "__main__":
    main()
