from django.contrib import admin
from django.urls import include, path

from conversations.web import errors, health

urlpatterns = [
    path("", include("conversations.chat.urls")),
    path("", include("conversations.calls.urls")),
    path("", include("conversations.inspector.urls")),
    path("", include("conversations.accounts.urls")),
    path("", include("conversations.sharing.urls")),
    path("", include("conversations.site.urls")),
    path("models/", include("conversations.providers.urls")),
    path("tools/", include("conversations.playground.urls")),
    path("review/", include("conversations.review.urls")),
    path("healthz", health.check, name="health"),
    path("admin/", admin.site.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
