"""What tools have already done in versions of a conversation that the model no longer sees.

Regenerate and Edit take turns out of the history, but cannot take back a refund. This is read while a write
is open, so each earlier run costs a few microseconds, however large it was.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q
from django.db.models.functions import Left

from conversations.llm.request import Json
from conversations.models import ToolCall, Turn
from tools.arguments import comparable

MAX_SHOWN = 10
# Longer arguments are shown, and compared, by their start.
MAX_CHARS = 1000
# A call that failed inside its tool may have got half way.
MAY_HAVE_HAD_AN_EFFECT = Q(status__in=["succeeded", "interrupted"]) | Q(
    failure__in=["timeout", "tool_error", "exception"]
)


class EarlierRun(NamedTuple):
    pk: int
    status: str
    summary: str
    arguments: str
    comparable: str


class OtherVersions:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    def runs_repeated_by(self, call: ToolCall) -> Json | None:
        """Once a card has shown a run, later turns of the branch are asked only about its very arguments."""
        runs = self._runs_by_tool.get(call.name)
        if not runs:
            return None
        wanted = comparable(call.arguments[:MAX_CHARS])
        same = [run for run in runs if run.comparable == wanted]
        if not same and runs[-1].pk <= self._last_shown.get(call.name, 0):
            return None
        others = [run for run in runs[-MAX_SHOWN:] if run.comparable != wanted]
        shown = (others + same)[-MAX_SHOWN:]
        return {
            "count": len(runs),
            "last": runs[-1].pk,
            "runs": [_described(run, is_same=run.comparable == wanted) for run in shown],
        }

    @cached_property
    def _turns(self) -> tuple[list[int], list[int]]:
        """Those before this one on its branch, and those on other branches."""
        tree = self.turn.conversation.tree()
        branch = tree.path_to(self.turn.pk)
        return branch[:-1], list(tree.parents.keys() - set(branch))

    @cached_property
    def _runs_by_tool(self) -> dict[str, list[EarlierRun]]:
        _, elsewhere = self._turns
        calls = ToolCall.objects.filter(MAY_HAVE_HAD_AN_EFFECT, turn__in=elsewhere).exclude(origin="provider")
        found = calls.order_by("pk").values_list(
            "name", "pk", "status", "summary", Left("arguments", MAX_CHARS)
        )
        runs = defaultdict(list)
        for name, pk, status, summary, arguments in found:
            runs[name].append(EarlierRun(pk, status, summary, arguments, comparable(arguments)))
        return runs

    @cached_property
    def _last_shown(self) -> dict[str, int]:
        """For each tool, the newest run that the user saw on a card and then approved another."""
        earlier, _ = self._turns
        cards = ToolCall.objects.filter(turn__in=earlier, approved=True, repeats__isnull=False).order_by("pk")
        return {name: repeats["last"] for name, repeats in cards.values_list("name", "repeats") if repeats}


def _described(run: EarlierRun, is_same: bool) -> Json:
    is_whole = len(run.arguments) < MAX_CHARS
    return {
        "arguments": run.arguments if is_whole else f"{run.arguments}…",
        "status": run.status,
        "summary": run.summary,
        "is_same": is_same and is_whole,
    }
