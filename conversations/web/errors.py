"""A page gets an error page. The page's script gets one line of text, which it shows."""

import logging
import sys

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from conversations.engine.database import UNAVAILABLE
from conversations.models.transactions import is_disk_full
from conversations.refusals import Refused
from conversations.web.http import plain_text

logger = logging.getLogger(__name__)


class Refusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Refused):
            return _error(request, 409, str(exception))
        if isinstance(exception, UNAVAILABLE):
            return server_error(request)
        if (
            settings.DEBUG
            and request.headers.get("HX-Request")
            and not isinstance(exception, Http404 | PermissionDenied)
        ):
            # The page's script cannot show Django's debugging page, so the terminal gets the traceback.
            logger.error("Internal Server Error: %s", request.path, exc_info=exception)
            return plain_text(f"{type(exception).__name__}: {exception}", 500)
        return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return _error(request, 413, _("The message is too long (TRACECHAT_MAX_MESSAGE_CHARS)."))
    return _error(request, 400, _("Bad request. To serve under another address, set TRACECHAT_URL to it."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 403, _("Your account may not open this page. An admin can give you access."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _error(request, 403, _("This page has expired. Reload it and try again."))


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return _error(
        request, 404, _("There is nothing here. It may have been deleted, or its link revoked or expired.")
    )


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), UNAVAILABLE):
        connection.close()
        if is_disk_full(sys.exception()):
            return _error(
                request, 503, _("The server's disk is full, so nothing can be saved. Tell an admin.")
            )
        return _error(
            request, 503, _("The database is busy or unavailable. Nothing was lost; try again shortly.")
        )
    return _error(request, 500, _("Something went wrong in Tracechat."))


def _error(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.headers.get("HX-Request"):
        return plain_text(message, status)
    return HttpResponse(render_to_string("error.html", {"status": status, "message": message}), status=status)
