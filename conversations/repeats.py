"""What tools have already done in versions of a conversation that the model no longer sees.

Regenerate and Edit take turns out of the history, but cannot take back a refund.
"""

from functools import cached_property

from django.db.models import Q

from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.models import ToolCall, Turn

MAX_SHOWN = 10
MAX_SHOWN_CHARS = 1000
# A call that failed inside its tool may have got half way.
MAY_HAVE_HAD_AN_EFFECT = Q(status__in=["succeeded", "interrupted"]) | Q(
    failure__in=["timeout", "tool_error", "exception"]
)


class OtherVersions:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    def runs_repeated_by(self, call: ToolCall) -> Json | None:
        """Once a card has shown a run, later turns of the branch are asked only about its very arguments."""
        runs = [run for run in self._runs if run.name == call.name]
        if not runs:
            return None
        last_shown = self._last_shown.get(call.name, 0)
        same = [run for run in runs if _have_same_arguments(run, call)]
        if not same and runs[-1].pk <= last_shown:
            return None
        ordered = [run for run in runs if run not in same] + same
        return {
            "count": len(runs),
            "last": runs[-1].pk,
            "runs": [_described(run, is_same=run in same) for run in ordered[-MAX_SHOWN:]],
        }

    @cached_property
    def _turns(self) -> tuple[list[int], list[int]]:
        """Those before this one on its branch, and those on other branches."""
        tree = self.turn.conversation.tree()
        branch = tree.path_to(self.turn.pk)
        return branch[:-1], list(tree.parents.keys() - set(branch))

    @cached_property
    def _runs(self) -> list[ToolCall]:
        _, elsewhere = self._turns
        calls = ToolCall.objects.filter(MAY_HAVE_HAD_AN_EFFECT, turn__in=elsewhere).exclude(origin="provider")
        return list(calls.only("name", "status", "summary", "arguments").order_by("pk"))

    @cached_property
    def _last_shown(self) -> dict[str, int]:
        """For each tool, the newest run that the user saw on a card and then approved another."""
        earlier, _ = self._turns
        cards = ToolCall.objects.filter(turn__in=earlier, approved=True, repeats__isnull=False).order_by("pk")
        return {name: repeats["last"] for name, repeats in cards.values_list("name", "repeats") if repeats}


def _have_same_arguments(one: ToolCall, other: ToolCall) -> bool:
    return (structure(one.arguments) or one.arguments) == (structure(other.arguments) or other.arguments)


def _described(run: ToolCall, is_same: bool) -> Json:
    return {
        "arguments": run.arguments[:MAX_SHOWN_CHARS],
        "status": run.status,
        "summary": run.summary,
        "is_same": is_same,
    }
