"""How often each flag is raised, by tool and by model. Each rate carries the query that lists its calls."""

from collections import Counter, defaultdict

from django.db.models import Count, Q

from conversations.llm.request import Json
from conversations.models.flags import LABELS, Flag
from conversations.review.filters import EMPTY, LogFilter

MAX_ROWS = 50


def of(log: LogFilter, pairs: list[Json]) -> Json:
    """`pairs` are the dashboard's counts. Calls from before there were flags never count as unflagged."""
    by_tool: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_model: defaultdict[str, Counter[str]] = defaultdict(Counter)
    flagged_calls = log.calls().filter(flags__gt=0).values_list("name", "model", "flags")
    for tool, model, flags, count in flagged_calls.annotate(Count("pk")):
        counted = dict.fromkeys(Flag(flags or 0).names, count)
        by_tool[tool].update(counted)
        by_model[model].update(counted)
    for pair in (pair for pair in pairs if pair["checked"]):
        by_model[pair["model"]].update(calls=pair["checked"])
        if pair["name"] in by_tool:
            by_tool[pair["name"]].update(calls=pair["checked"])
    answers = log.turns().exclude(answered_by="").values_list("answered_by")
    for model, count, flagged in answers.annotate(
        Count("pk"), flagged=Count("pk", filter=Q(unsourced__gt=0))
    ):
        by_model[model].update(answers=count, flagged_answers=flagged)
    return {
        "names": list(LABELS),
        "tools": _rows(log, "tool", by_tool),
        "models": _rows(log, "model", by_model),
        "unchecked": sum(pair["unchecked"] for pair in pairs),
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
