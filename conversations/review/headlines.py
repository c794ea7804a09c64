"""The figures that lead the dashboard, each against the period before."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Count, Q
from django.urls import reverse
from django.utils.translation import gettext as _

from conversations.llm.request import Json
from conversations.models import SiteSettings
from conversations.review import dashboard
from conversations.review.filters import LogFilter

UNKNOWN = "—"


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    # The same figure for the period before, and whether it has since gone "up" or "down".
    before: str
    trend: str
    link: str


def tiles(log: LogFilter, by_model: list[Json]) -> list[Tile]:
    earlier = log.before()
    now = _measure(log, by_model)
    then = earlier and _measure(earlier, dashboard.tokens(earlier)["model"])
    currency = SiteSettings.load().currency
    calls = reverse("review") + "?"
    period = {"when": log.cleaned_data.get("when", "")}
    # That list's search looks in messages, so it would not show the same conversations.
    conversations = "" if "q" in log.given else f"{reverse('review-conversations')}?{log.query(**period)}"
    rows = [
        (_("Conversations"), "conversations", conversations),
        (_("Calls"), "calls", calls + log.query()),
        (_("Failure rate"), "rate", calls + log.query(status="failed")),
        (_("Good / bad calls"), "bad", calls + log.query(verdict="bad" if now["bad"] else "good")),
        (_("Cost"), "cost", "#tokens"),
    ]
    return [
        Tile(
            label,
            value=_written(name, now, currency),
            before=_written(name, then, currency) if then else "",
            trend=_trend(now[name], then[name]) if then else "",
            link=link,
        )
        for label, name, link in rows
    ]


def _measure(log: LogFilter, by_model: list[Json]) -> Json:
    counts = log.calls().aggregate(
        calls=Count("pk"),
        failed=dashboard.FAILED,
        good=Count("pk", filter=Q(verdict="good")),
        bad=Count("pk", filter=Q(verdict="bad")),
    )
    costs = [row["cost"] for row in by_model if row["cost"] is not None]
    return counts | {
        "conversations": log.conversations().count(),
        "rate": 100 * counts["failed"] / counts["calls"] if counts["calls"] else None,
        "cost": sum(costs) if costs else None,
        "is_partial": any(row["is_partial"] for row in by_model),
    }


def _written(name: str, figures: Json, currency: str) -> str:
    value = figures[name]
    if value is None:
        return UNKNOWN
    match name:
        case "rate":
            return f"{value:.1f}%"
        case "bad":
            return f"{figures['good']:,} / {value:,}"
        case "cost":
            return f"{'≥ ' if figures['is_partial'] else ''}{money(Decimal(value))} {currency}".strip()
    return f"{value:,}"


def money(amount: Decimal) -> str:
    return f"{amount:.4f}" if 0 < amount < 1 else f"{amount:,.2f}"


def _trend(now: float | None, then: float | None) -> str:
    if now is None or then is None or now == then:
        return ""
    return "up" if now > then else "down"
