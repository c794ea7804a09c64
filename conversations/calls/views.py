"""What a trace loads on demand: a call's parts, and an earlier turn that a mark points to."""

import uuid

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET

from conversations.models import Attachment, Trace
from conversations.presenters.call import PAGE_CHARS, ValuePresenter
from conversations.presenters.turn import TurnPresenter
from conversations.web.access import earlier_turn, visible_calls
from conversations.web.http import Request, download, file_response, number


@require_GET
def value(request: Request, pk: int, part: str) -> HttpResponse:
    call = get_object_or_404(visible_calls(request.user), pk=pk)
    text: str = getattr(call, part)
    if "download" in request.GET:
        return download(text, f"{call.name}-{part}.txt", "text/plain; charset=utf-8")
    if (offset := number(request, "offset")) is None:
        shown_value = ValuePresenter(call, part, text, len(text), PAGE_CHARS)
        return render(
            request, "turn/value.html", {"value": shown_value, "on_server": True, "is_loaded": True}
        )
    end = offset + PAGE_CHARS
    context = {"text": text[offset:end], "next": end if end < len(text) else None, "url": request.path}
    return render(request, "turn/text_page.html", context)


@require_GET
def turn(request: Request, pk: int) -> HttpResponse:
    earlier = earlier_turn(request.user, pk, number(request, "depth"))
    context = {"shown_turn": TurnPresenter(Trace.load([earlier])[0]), "on_server": True}
    return render(request, "turn/turn.html", context)


@require_GET
def file(request: Request, pk: uuid.UUID) -> HttpResponse:
    attachment = get_object_or_404(Attachment.objects.defer("data"), pk=pk)
    get_object_or_404(visible_calls(request.user).only("pk"), pk=attachment.call_id)
    return file_response(attachment)
