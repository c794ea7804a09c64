"""The parts of a call that load on demand."""

import uuid

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET

from conversations.models import Attachment, ToolCall
from conversations.models.attachment import IMAGE_TYPES
from conversations.web.call_view import PAGE_CHARS, ValueView
from conversations.web.http import REVIEW, Request, download, number


def visible_calls(user: User) -> QuerySet[ToolCall]:
    if user.has_perm(REVIEW):
        return ToolCall.objects.all()
    return ToolCall.objects.filter(Q(turn=None) | Q(turn__conversation__deleted_at=None), user=user)


@require_GET
def value(request: Request, pk: int, part: str) -> HttpResponse:
    call = get_object_or_404(visible_calls(request.user), pk=pk)
    text: str = getattr(call, part)
    if "download" in request.GET:
        return download(text, f"{call.name}-{part}.txt", "text/plain; charset=utf-8")
    if (offset := number(request, "offset")) is None:
        view = ValueView(call, part, text, len(text), PAGE_CHARS)
        return render(request, "partials/value.html", {"value": view, "on_server": True, "is_loaded": True})
    end = offset + PAGE_CHARS
    context = {"text": text[offset:end], "next": end if end < len(text) else None, "url": request.path}
    return render(request, "partials/text_page.html", context)


@require_GET
def file(request: Request, pk: uuid.UUID) -> HttpResponse:
    attachment = get_object_or_404(Attachment.objects.defer("data"), pk=pk)
    get_object_or_404(visible_calls(request.user).only("pk"), pk=attachment.call_id)
    return file_response(attachment)


def file_response(attachment: Attachment) -> HttpResponse:
    data = bytes(attachment.data)
    if attachment.media_type in IMAGE_TYPES:
        response = HttpResponse(data, attachment.media_type)
    else:
        response = download(data, attachment.name, "application/octet-stream")
    response["Content-Security-Policy"] = "default-src 'none'; sandbox"
    return response
