"""How often each flag is raised, by tool and by model. Each rate carries the query that lists its calls."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Count, Q

from conversations.llm.request import Json
from conversations.models.flags import LABELS, Flag
from conversations.review.filters import EMPTY, LogFilter

MAX_ROWS = 50


def of(log: LogFilter) -> Json:
    """Calls that were stored before there were flags are counted apart, never as unflagged."""
    calls = log.calls().exclude(turn=None)
    groups: list[Any] = list(calls.values_list("name", "model", "flags").annotate(Count("pk")))
    by_tool: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_model: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tool, model, flags, count in groups:
        if flags is not None:
            counted = dict.fromkeys(["calls", *Flag(flags).names], count)
            by_tool[tool].update(counted)
            by_model[model].update(counted)
    answers = log.turns().exclude(answered_by="").values_list("answered_by")
    for model, count, flagged in answers.annotate(
        Count("pk"), flagged=Count("pk", filter=Q(unsourced__gt=0))
    ):
        by_model[model].update(answers=count, flagged_answers=flagged)
    return {
        "names": list(LABELS),
        "tools": _rows(
            log, "tool", {name: counts for name, counts in by_tool.items() if counts.keys() - {"calls"}}
        ),
        "models": _rows(log, "model", by_model),
        "unchecked": sum(count for _, _, flags, count in groups if flags is None),
    }


def _rows(log: LogFilter, parameter: str, counts: dict[str, Counter[str]]) -> list[Json]:
    def rate(name: str, flag: str, flagged: int, total: int) -> Json:
        query = log.query(**{parameter: name or EMPTY, "flag": flag, "when": log.data["when"]})
        return {"count": flagged, "percent": 100 * flagged / total if total else None, "query": query}

    most_flagged = sorted(counts, key=lambda name: (-sum(counts[name][flag] for flag in LABELS), name))
    return [
        {
            "name": name,
            "calls": counts[name]["calls"],
            "rates": [rate(name, flag, counts[name][flag], counts[name]["calls"]) for flag in LABELS],
            "answers": rate(name, "unsourced", counts[name]["flagged_answers"], counts[name]["answers"]),
        }
        for name in most_flagged[:MAX_ROWS]
    ]
