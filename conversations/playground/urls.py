from django.urls import path

from conversations.playground import views

urlpatterns = [
    path("", views.index, name="tools"),
    path("<slug:name>/", views.run, name="run-tool"),
]
