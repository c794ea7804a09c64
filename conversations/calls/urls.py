from django.urls import path, re_path

from conversations.calls import views

urlpatterns = [
    re_path(r"^calls/(?P<pk>[0-9]{1,15})/(?P<part>arguments|output)/$", views.value, name="call-value"),
    path("turns/<int:pk>/earlier/", views.turn, name="earlier-turn"),
    path("files/<uuid:pk>/", views.file, name="file"),
]
