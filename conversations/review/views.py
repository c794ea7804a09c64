import re
import threading
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import F, QuerySet
from django.db.models.functions import Left
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from conversations.llm.request import Json
from conversations.models import ToolCall, Trace, Turn
from conversations.models.tool_call import PREVIEW_CHARS
from conversations.presenters import briefs
from conversations.presenters.call import CallPresenter
from conversations.presenters.turn import TurnPresenter
from conversations.refusals import Refused
from conversations.review import dashboard, exports, flag_rates, headlines, verdicts
from conversations.review.filters import LogFilter
from conversations.web import thread_pools
from conversations.web.access import for_reviewers
from conversations.web.http import Request, as_attachment, number

PAGE_SIZE = 50
# Long enough for a call to finish, and so to enter a filter on status.
LIVE_WINDOW = timedelta(minutes=15)
CONTEXT_TURNS = 3
# Each export holds one of the views' threads for as long as it lasts.
MAX_DOWNLOADS = 3
_download_slots = threading.Semaphore(MAX_DOWNLOADS)


@for_reviewers
def log(request: Request) -> HttpResponse:
    found = LogFilter(request.GET)
    found.offer_choices()
    context = _rows(found, found.calls()) | {"opened_call": number(request, "call"), "section": "log"}
    return render(request, "review/log.html", context)


@for_reviewers
def rows(request: Request) -> HttpResponse:
    """The page after a given call, or else the newest calls, which an open log polls for."""
    found = LogFilter(request.GET)
    if after := number(request, "after"):
        at = get_object_or_404(ToolCall.objects.only("created_at"), pk=after).created_at
        older = found.calls(until=at + timedelta.resolution).exclude(created_at=at, pk__gte=after)
        return render(request, "review/rows.html", _rows(found, older))
    away = timedelta(seconds=min(number(request, "away") or 0, 10**9))
    recent = _rows(found, found.calls(since=timezone.now() - away - LIVE_WINDOW))
    # The page also names its unfinished calls, which may be older, and drops those that it does not get back.
    named = re.findall(r"[0-9]{1,15}", request.GET.get("open", ""))[:PAGE_SIZE]
    listed = dict(recent["rows"] + _rows(found, found.calls().filter(pk__in=named))["rows"])
    return render(request, "review/rows.html", recent | {"rows": listed.items()})


@for_reviewers
def call(request: Request, pk: int) -> HttpResponse:
    related = ("user", "assistant", "decided_by", "verdict_by", "turn__conversation")
    found = get_object_or_404(ToolCall.previews().select_related(*related), pk=pk)
    context = _in_context(found.turn) | {"call": found, "shown_call": CallPresenter(found), "opened": pk}
    return render(request, "review/call.html", context)


@for_reviewers
@require_POST
def judge(request: Request, pk: int) -> HttpResponse:
    form = verdicts.VerdictForm(request.POST)
    judged, clash = verdicts.save(ToolCall, pk, request.user, form.checked())
    context = _rows(LogFilter({"when": "all"}), ToolCall.objects.filter(pk=pk))
    context |= {"call": judged, "clash": clash, "is_saved": True}
    return render(request, "review/judged.html", context)


@for_reviewers
def figures(request: Request) -> HttpResponse:
    found = LogFilter(request.GET)
    found.offer_choices()
    counts = dashboard.counts(found)
    tools = dashboard.by_tool(found, counts)
    tokens = dashboard.tokens(found)
    context = {
        "filter": found,
        "section": "dashboard",
        "tiles": headlines.tiles(found, tokens["model"]),
        "chart": dashboard.over_time(found),
        "tools": tools[:PAGE_SIZE],
        "mistakes": dashboard.errors(found, by_model=True),
        "faults": dashboard.errors(found, by_model=False),
        "top_errors": dashboard.TOP_ERRORS,
        "tokens": tokens,
        "flags": flag_rates.of(found, counts),
    }
    return render(request, "review/dashboard.html", context)


@thread_pools.waiting
@for_reviewers
def export(request: Request, kind: str) -> StreamingHttpResponse:
    found = LogFilter(request.GET)
    if kind not in exports.FORMATS:
        raise Http404
    if found.errors:
        raise Refused(found.errors.as_text())
    media_type = "text/csv; charset=utf-8" if kind == "csv" else "application/jsonl"
    content = _download(exports.lines(found, kind))
    next(content)  # takes a slot, which closing the response gives back
    return StreamingHttpResponse(
        content, content_type=media_type, headers=as_attachment(exports.FORMATS[kind])
    )


def _download(lines: Iterator[str]) -> Iterator[str]:
    """In blocks, since each piece of a response is a trip to the event loop."""
    if not _download_slots.acquire(blocking=False):
        raise Refused(
            _("%(limit)d exports are already running. Try again when one has ended.")
            % {"limit": MAX_DOWNLOADS}
        )
    try:
        yield ""  # lets the view take the slot before it responds
        block = ""
        for line in lines:
            block += line
            if len(block) > 100_000:
                yield block
                block = ""
        yield block
    finally:
        _download_slots.release()


def _rows(found: LogFilter, calls: QuerySet[ToolCall]) -> Json:
    # The ids come first, from the index alone where it covers the filter.
    ids = list(calls.order_by("-created_at", "-pk").values_list("pk", flat=True)[: PAGE_SIZE + 1])
    page = ToolCall.objects.filter(pk__in=ids[:PAGE_SIZE]).order_by("-created_at", "-pk")
    page = page.defer("arguments", "output", "traceback", "private", "repeats", "marks")
    starts = {"head": Left("arguments", briefs.HEAD_CHARS), "preview": Left("output", PREVIEW_CHARS)}
    listed = []
    for each in page.annotate(username=F("user__username"), **starts):
        each.arguments = each.head  # type: ignore[attr-defined]
        listed.append((each, CallPresenter(each)))
    return {"filter": found, "rows": listed, "next": ids[PAGE_SIZE - 1] if len(ids) > PAGE_SIZE else None}


def _in_context(turn: Turn | None) -> Json:
    path = turn.conversation.tree().path_to(turn.pk) if turn else []
    traces = Trace.load(list(Turn.objects.filter(pk__in=path[-CONTEXT_TURNS:]).order_by("depth")))
    shown_turns = [TurnPresenter(trace) for trace in traces]
    return {
        "turn": turn,
        "before": shown_turns[:-1],
        "shown_turn": shown_turns and shown_turns[-1],
        "is_unfolded": True,
        "on_server": True,
        "tracebacks": True,
    }
