from django.urls import path

from conversations.chat import conversation_views, turn_views

urlpatterns = [
    path("", conversation_views.show, name="home"),
    path("c/", conversation_views.search, name="conversations"),
    path("c/options/", conversation_views.composer_options, name="composer-options"),
    path("c/<uuid:pk>/", conversation_views.show, name="conversation"),
    path("c/<uuid:pk>/latest/", conversation_views.latest, name="latest"),
    path("c/<uuid:pk>/until/<int:turn>/", conversation_views.earlier, name="earlier"),
    path("c/<uuid:pk>/send/", conversation_views.send, name="send"),
    path("c/<uuid:pk>/rename/", conversation_views.rename, name="rename"),
    path("c/<uuid:pk>/delete/", conversation_views.delete, name="delete"),
    path("turns/<int:pk>/stop/", turn_views.stop, name="stop"),
    path("turns/<int:pk>/retry/", turn_views.retry, name="retry"),
    path("turns/<int:pk>/branch/", turn_views.branch, name="branch"),
    path("turns/<int:pk>/show/", turn_views.show_version, name="version"),
    path("turns/<int:pk>/rate/", turn_views.rate, name="rate"),
    path("turns/<int:pk>/edit/", turn_views.edit_form, name="edit"),
    path("turns/<int:pk>/regenerate/", turn_views.regenerate_menu, name="regenerate"),
    path("turns/<int:pk>/answer/", turn_views.answer_source, name="answer"),
    path("calls/<int:pk>/decide/", turn_views.decide, name="decide"),
]
