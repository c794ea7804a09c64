from django.urls import path

from conversations.sharing import views

urlpatterns = [
    path("c/<uuid:pk>/replay/", views.replay, name="replay"),
    path("c/<uuid:pk>/share/", views.share, name="share"),
    path("c/<uuid:pk>/export.<slug:kind>", views.export, name="export"),
    path("shares/<int:pk>/revoke/", views.revoke, name="revoke"),
    path("s/<slug:token>/", views.shared, name="shared"),
    path("s/<slug:token>/files/<uuid:pk>/", views.shared_file, name="shared-file"),
    path("import/", views.upload, name="import"),
]
