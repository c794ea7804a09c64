from django.contrib import admin
from django.urls import include, path

from conversations.web.views import errors

urlpatterns = [
    path("", include("conversations.web.urls")),
    path("", include("conversations.sharing.urls")),
    path("models/", include("conversations.providers.urls")),
    path("tools/", include("conversations.playground.urls")),
    path("review/", include("conversations.review.urls")),
    path("admin/", admin.site.urls),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
