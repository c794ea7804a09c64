from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import prefetch_related_objects
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET

from conversations.inspector import requests
from conversations.models import Round, Trace, Turn
from conversations.presenters.turn import TurnPresenter
from conversations.web.access import REVIEW, earlier_turn, visible_turn
from conversations.web.http import Request, number, plain_text


@require_GET
def show(request: Request, pk: int) -> HttpResponse:
    trace = _trace(visible_turn(request.user, pk))
    tab = request.GET.get("tab")
    shown_turn = TurnPresenter(trace)
    context = {
        "shown_turn": shown_turn,
        "turn": trace.turn,
        "tab": tab if tab in ("requests", "usage") else "sequence",
    }
    if tab == "requests" and _may_see_requests(request.user, trace):
        context["requests"] = list(requests.request_views(shown_turn))
    return render(request, "inspector/panel.html", context)


@require_GET
def curl(request: Request, pk: int) -> HttpResponse:
    round_ = get_object_or_404(Round.objects.only("turn"), pk=pk)
    trace = _trace(visible_turn(request.user, round_.turn_id))
    if not _may_see_requests(request.user, trace):
        raise PermissionDenied
    return plain_text(requests.as_curl(next(r for r in trace.rounds if r.pk == pk), trace))


@require_GET
def prompt(request: Request, pk: int) -> HttpResponse:
    """One that was sent on this turn's branch, with the span that a mark points to."""
    trace = _trace(earlier_turn(request.user, pk, number(request, "depth")))
    which, start, end = (number(request, name) or 0 for name in ("number", "start", "end"))
    if which >= len(trace.rounds):
        raise Http404
    context = {}
    if _may_see_requests(request.user, trace):
        text = trace.rounds[which].prompt.value
        context = {"before": text[:start], "lit": text[start:end], "after": text[end:], "may_see": True}
    return render(request, "inspector/prompt.html", context)


def _trace(turn: Turn) -> Trace:
    trace = Trace.of(turn)
    prefetch_related_objects(trace.rounds, "prompt", "tools", "options")
    return trace


def _may_see_requests(user: User, trace: Trace) -> bool:
    return user.has_perm(REVIEW) or not any(round_.has_private_prompt for round_ in trace.rounds)
