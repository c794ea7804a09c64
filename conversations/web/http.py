import re

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django_htmx.middleware import HtmxDetails

from conversations.models.attachment import IMAGE_TYPES, Attachment


class Request(HttpRequest):
    """A request that has passed the sign-in middleware."""

    user: User
    htmx: HtmxDetails


def no_content() -> HttpResponse:
    return HttpResponse(status=204)


def plain_text(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(text, "text/plain; charset=utf-8", status)


def download(content: str | bytes, name: str, media_type: str) -> HttpResponse:
    return HttpResponse(content, media_type, headers=as_attachment(name))


def as_attachment(name: str) -> dict[str, str]:
    safe = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]+', " ", name).strip() or "download"
    return {"Content-Disposition": content_disposition_header(True, safe) or "attachment"}


def number(request: HttpRequest, name: str) -> int | None:
    value = request.GET.get(name, "")
    return int(value) if re.fullmatch(r"[0-9]{1,15}", value) else None


def file_response(attachment: Attachment) -> HttpResponse:
    data = bytes(attachment.data)
    if attachment.media_type in IMAGE_TYPES:
        response = HttpResponse(data, attachment.media_type)
    else:
        response = download(data, attachment.name, "application/octet-stream")
    response["Content-Security-Policy"] = "default-src 'none'; sandbox"
    return response
