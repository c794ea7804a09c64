"""The dashboard's figures. Each carries the query that lists its calls."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from django.db.models import Count, F, Min, Q, Sum, Window
from django.db.models.functions import RowNumber
from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.llm.request import Json
from conversations.models import Price, Round, ToolCall
from conversations.models.tool_call import REFUSALS
from conversations.presenters.charts import ChartLayout
from conversations.review.filters import EMPTY, LogFilter

FAILED = Count("pk", filter=Q(status="failed"))
MAX_BUCKETS = 31
TOP_ERRORS = 8


def over_time(log: LogFilter) -> ChartLayout:
    """A range count per bar: truncating dates in SQLite would call Python for every row."""
    start, end = log.period
    first = start or ToolCall.objects.aggregate(first=Min("created_at"))["first"] or timezone.now()
    edges, label = _edges(first, end or timezone.now())
    totals = []
    failures = []
    links = []
    for since, until in pairwise([first, *edges[1:-1], end or edges[-1]]):
        counts = log.calls(since, until).aggregate(calls=Count("pk"), failed=FAILED)
        totals.append(counts["calls"])
        failures.append(counts["failed"])
        links.append({"when": "", "since": _local(since), "until": _local(until)})
    chart = {
        "kind": "bar",
        "unit": "",
        "labels": [f"{edge:{label}}" for edge in edges[:-1]],
        "series": [(_("Calls"), totals), (_("Failed"), failures)],
        "links": [
            [f"/review/?{log.query(**link | more)}" for link in links] for more in ({}, {"status": "failed"})
        ],
    }
    return ChartLayout(chart)


def counts(log: LogFilter) -> list[Json]:
    """For each tool and model. `checked` calls have had their flags set, and `unchecked` ones are due to."""
    due = Count("pk", filter=Q(flags=None, turn__isnull=False))
    pairs: Any = log.calls().values("name", "model")
    return list(pairs.annotate(calls=Count("pk"), failed=FAILED, checked=Count("flags"), unchecked=due))


def by_tool(log: LogFilter, pairs: list[Json]) -> list[Json]:
    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        sums[pair["name"]].update(calls=pair["calls"], failed=pair["failed"])
    tools: list[Json] = [{"name": name, **sums[name]} for name in sorted(sums)]
    tools.sort(key=lambda tool: -tool["calls"])
    durations = _percentiles(log)
    return [
        tool
        | {
            "rate": 100 * tool["failed"] / tool["calls"],
            "query": log.query(tool=tool["name"] or EMPTY),
            "failed_query": log.query(tool=tool["name"] or EMPTY, status="failed"),
            "percentiles": [
                (ms, log.query(tool=tool["name"] or EMPTY, slower=ms)) for ms in durations[tool["name"]]
            ],
        }
        for tool in tools
    ]


def _percentiles(log: LogFilter) -> dict[str, list[float | None]]:
    """Each tool's p50 and p95 by nearest rank. Sorting here would hold up every stream in the process."""
    ranked = (
        log.calls()
        .filter(duration_ms__isnull=False)
        .annotate(rank=Window(RowNumber(), "name", "duration_ms"), timed=Window(Count("*"), "name"))
    )
    wanted = Q(rank=(F("timed") * 50 + 99) / 100) | Q(rank=(F("timed") * 95 + 99) / 100)
    found: dict[str, list[float | None]] = defaultdict(lambda: [None, None])
    for name, ms in sorted(ranked.filter(wanted).values_list("name", "duration_ms")):
        found[name] = [ms if found[name][0] is None else found[name][0], ms]
    return found


def errors(log: LogFilter, by_model: bool) -> list[Json]:
    mistakes = Q(failure__in=REFUSALS)
    failed = log.calls().filter(mistakes if by_model else ~mistakes, status="failed")
    groups: Any = (
        failed.values("name", "failure", "error_group").annotate(count=Count("pk")).order_by("-count")
    )
    return [
        group
        | {
            "query": log.query(
                tool=group["name"] or EMPTY,
                status="failed",
                failure=group["failure"],
                error=group["error_group"] or EMPTY,
            )
        }
        for group in groups[:TOP_ERRORS]
    ]


def tokens(log: LogFilter) -> dict[str, list[Json]]:
    """By model and by user. A request that reported no usage is counted apart, never as zero."""
    lookups = {
        "user": "turn__conversation__owner__username",
        "model": "model",
        "assistant": "turn__assistant__name",
    }
    chosen = {lookup: log.given[name] for name, lookup in lookups.items() if name in log.given}
    rounds = Round.objects.filter(log.within_period("started_at"), started_at__isnull=False, **chosen)
    rounds = rounds.exclude(turn__assistant=None, turn__conversation__origin="import")  # paid for elsewhere
    unreported = Count("pk", filter=Q(input_tokens=None) | Q(output_tokens=None))
    sums = {
        "requests": Count("pk"),
        "unknown": unreported,
        "input": Sum("input_tokens"),
        "output": Sum("output_tokens"),
    }
    pairs: list[Any] = (
        [] if log.errors else list(rounds.values("model", user=F(lookups["user"])).annotate(**sums))
    )
    prices = {price.model: price for price in Price.objects.all()}
    for pair in pairs:
        pair["cost"] = _cost(pair, prices.get(pair["model"]))
    return {key: _grouped(pairs, key, log) for key in ("model", "user")}


def _cost(pair: Json, price: Price | None) -> Decimal | None:
    if price is None or (pair["input"] is None and pair["output"] is None):
        return None
    return Decimal((pair["input"] or 0) * price.input + (pair["output"] or 0) * price.output) / 1_000_000


def _grouped(pairs: list[Json], key: str, log: LogFilter) -> list[Json]:
    groups = defaultdict(list)
    for pair in pairs:
        groups[pair[key]].append(pair)
    rows = []
    for name, members in groups.items():
        row = {"name": name, "query": log.query(**{key: name or EMPTY})}
        for figure in ("requests", "unknown", "input", "output", "cost"):
            known = [member[figure] for member in members if member[figure] is not None]
            row[figure] = sum(known) if known else None
        rows.append(row | {"is_partial": row["unknown"] or any(member["cost"] is None for member in members)})
    return sorted(rows, key=lambda row: (-(row["input"] or 0), row["name"]))


def _edges(start: datetime, end: datetime) -> tuple[list[datetime], str]:
    edge = timezone.localtime(start).replace(minute=0, second=0, microsecond=0)
    end = max(start, end)
    if end - start <= timedelta(hours=MAX_BUCKETS):
        step = timedelta(hours=1)
        label = "%H:%M"
    else:
        edge = edge.replace(hour=0)
        step = timedelta(days=(end - start).days // MAX_BUCKETS + 1)
        label = "%m-%d"
    edges = [edge, edge + step]
    while edges[-1] < end:
        edges.append(edges[-1] + step)
    return edges, label


def _local(moment: datetime) -> str:
    return timezone.localtime(moment).replace(tzinfo=None).isoformat(timespec="milliseconds")
