from django.urls import path

from conversations.providers import views

urlpatterns = [
    path("", views.index, name="models"),
    path("notices/", views.refresh_notices, name="refresh-notices"),
    path("connect/", views.provider, name="connect"),
    path("providers/<int:pk>/", views.provider, name="provider"),
    path("providers/<int:pk>/delete/", views.delete_provider, name="delete-provider"),
    path("assistants/new/", views.assistant, name="new-assistant"),
    path("assistants/try/", views.try_assistant, name="try-assistant"),
    path("assistants/<int:pk>/", views.assistant, name="assistant"),
    path("assistants/<int:pk>/archive/", views.archive_assistant, name="archive-assistant"),
]
