"""Every conversation, whole, whether or not it made a call; and what users said of the answers."""

import uuid
from collections.abc import Iterator

from django import forms
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from conversations.llm.request import Json
from conversations.llm.text import clean
from conversations.models import Conversation, Message, ToolCall, Trace, Turn
from conversations.presenters.turn import TurnPresenter
from conversations.review import conversation_rows, verdicts
from conversations.review.filters import LogFilter
from conversations.web.access import for_reviewers
from conversations.web.http import Request, number

ROWS_PER_PAGE = 50
RATINGS_PER_PAGE = 25
TURNS_PER_PAGE = 30
LATEST_CONVERSATIONS = 1000
MAX_PAGE = 10**6


class ConversationFilter(forms.Form):
    q = forms.CharField(label=_("Search messages"), required=False, max_length=500)
    calls = forms.ChoiceField(
        label=_("Calls"),
        required=False,
        choices=[
            ("", _("With or without calls")),
            ("none", _("Without calls")),
            ("any", _("With calls")),
            ("failed", _("With failed calls")),
        ],
        widget=forms.Select({"aria-label": _("Calls")}),
    )


class FeedbackFilter(forms.Form):
    q = forms.CharField(label=_("Search comments and messages"), required=False, max_length=500)
    kind = forms.ChoiceField(
        label=_("User's rating"),
        required=False,
        choices=[
            ("", _("Any rating")),
            ("good", _("Good answer")),
            ("bad", _("Bad answer")),
            ("comment", _("With a comment")),
        ],
        widget=forms.Select({"aria-label": _("User's rating")}),
    )


@for_reviewers
def conversations(request: Request) -> HttpResponse:
    log = _period_and_people(request)
    own = ConversationFilter(request.GET)
    # Nothing is counted, since a search would then read every message.
    page = min(number(request, "page") or 1, MAX_PAGE)
    start = (page - 1) * ROWS_PER_PAGE
    rows: list[Conversation] = []
    for found in _from_the_quickest(log) if own.is_valid() else ():
        in_order = (
            _narrowed(found, own.cleaned_data).select_related("owner", "assistant").order_by("-updated_at")
        )
        rows = list(in_order[start : start + ROWS_PER_PAGE + 1])
        if len(rows) > ROWS_PER_PAGE:
            break
    context = {
        "section": "conversations",
        "filter": log,
        "own_filter": own,
        "rows": conversation_rows.described(rows[:ROWS_PER_PAGE], clean(own.cleaned_data.get("q", "")), log),
        "previous": page - 1,
        "next": page + 1 if len(rows) > ROWS_PER_PAGE else None,
    }
    return render(request, "review/conversations.html", context)


@for_reviewers
def conversation(request: Request, pk: uuid.UUID) -> HttpResponse:
    """The branch that its owner has on show, or the newest one through a given turn."""
    found = get_object_or_404(Conversation.objects.exclude(head=None).select_related("owner"), pk=pk)
    tree = found.tree()
    path = tree.path_to(found.head_id)
    wanted = number(request, "turn")
    if wanted is not None and wanted not in path:
        path = tree.path_to(tree.newest_leaf(get_object_or_404(found.turns, pk=wanted).pk))
    its_page = path.index(wanted) // TURNS_PER_PAGE + 1 if wanted else 1
    page = Paginator(path, TURNS_PER_PAGE).get_page(request.GET.get("page", its_page))
    traces = Trace.load(
        list(Turn.objects.filter(pk__in=list(page)).select_related("verdict_by").order_by("depth"))
    )
    context = {
        "section": "conversations",
        "read": found,
        "page": page,
        "shown_turns": [TurnPresenter(trace, tree.versions_of(trace.turn.pk)) for trace in traces],
        "on_server": True,
        "tracebacks": True,
    }
    return render(request, "review/conversation.html", context)


@for_reviewers
@require_POST
def judge_answer(request: Request, pk: int) -> HttpResponse:
    turn, clash = verdicts.save(Turn, pk, request.user, verdicts.VerdictForm(request.POST).checked())
    return render(request, "review/answer_verdict.html", {"turn": turn, "clash": clash, "is_saved": True})


@for_reviewers
def feedback(request: Request) -> HttpResponse:
    log = _period_and_people(request)
    own = FeedbackFilter(request.GET)
    rated = _rated(log, own.cleaned_data) if own.is_valid() and not log.errors else Turn.objects.none()
    in_order = rated.select_related("conversation__owner").order_by("-rated_at", "-pk")
    page = Paginator(in_order, RATINGS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "section": "feedback",
        "filter": log,
        "own_filter": own,
        "page": page,
        "traces": Trace.load(list(page)),
    }
    return render(request, "review/feedback.html", context)


def _period_and_people(request: Request) -> LogFilter:
    """A link from the dashboard may bring a filter on calls too."""
    log = LogFilter({name: value for name, value in request.GET.items() if name != "q"}, usual_period="all")
    log.offer_choices()
    return log


def _from_the_quickest(log: LogFilter) -> Iterator[QuerySet[Conversation]]:
    """Flags are common, so the latest conversations usually fill the page, which spares reading the log.

    With any further filter, SQLite would read one of the log's indexes again for each conversation.
    """
    if log.given.keys() - {"when", "verdict"} == {"flag"}:
        latest = Conversation.objects.order_by("-updated_at").values("pk")[:LATEST_CONVERSATIONS]
        calls = log.calls().filter(turn__in=Turn.objects.filter(conversation=OuterRef(OuterRef("pk"))))
        answers = log.answers().filter(conversation=OuterRef("pk"))
        yield Conversation.objects.filter(Exists(calls) | Exists(answers), pk__in=latest)
    yield log.conversations()


def _narrowed(found: QuerySet[Conversation], chosen: Json) -> QuerySet[Conversation]:
    calls = ToolCall.objects.filter(turn__conversation=OuterRef("pk"))
    conditions = {
        "none": ~Exists(calls),
        "any": Exists(calls),
        "failed": Exists(calls.filter(status="failed")),
    }
    if chosen["calls"]:
        found = found.filter(conditions[chosen["calls"]])
    if words := clean(chosen["q"]):
        said = Message.objects.filter(turn__conversation=OuterRef("pk"), content__holds=words)
        found = found.filter(Q(title__holds=words) | Exists(said))
    return found


def _rated(log: LogFilter, chosen: Json) -> QuerySet[Turn]:
    kinds = {"": Q(), "good": Q(rating=1), "bad": Q(rating=-1), "comment": ~Q(comment="")}
    rated = Turn.objects.exclude(rating=0).filter(kinds[chosen["kind"]], log.within_period("rated_at"))
    lookups = {"user": "conversation__owner__username", "assistant": "assistant__name"}
    rated = rated.filter(**{lookup: log.given[name] for name, lookup in lookups.items() if name in log.given})
    if words := clean(chosen["q"]):
        said = Message.objects.filter(turn=OuterRef("pk"), content__holds=words)
        rated = rated.filter(Q(comment__holds=words) | Exists(said))
    return rated
