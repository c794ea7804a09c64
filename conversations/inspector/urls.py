from django.urls import path

from conversations.inspector import views

urlpatterns = [
    path("turns/<int:pk>/inspector/", views.show, name="inspector"),
    path("turns/<int:pk>/prompt/", views.prompt, name="prompt"),
    path("rounds/<int:pk>/curl/", views.curl, name="curl"),
]
