from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import path, re_path
from django.views.i18n import set_language

from conversations.web.views import accounts, calls, conversations, health, inspector, turns

urlpatterns = [
    path("", conversations.show, name="home"),
    path("c/", conversations.search, name="conversations"),
    path("c/options/", conversations.composer_options, name="composer-options"),
    path("c/<uuid:pk>/", conversations.show, name="conversation"),
    path("c/<uuid:pk>/latest/", conversations.latest, name="latest"),
    path("c/<uuid:pk>/until/<int:turn>/", conversations.earlier, name="earlier"),
    path("c/<uuid:pk>/send/", conversations.send, name="send"),
    path("c/<uuid:pk>/rename/", conversations.rename, name="rename"),
    path("c/<uuid:pk>/delete/", conversations.delete, name="delete"),
    path("turns/<int:pk>/stop/", turns.stop, name="stop"),
    path("turns/<int:pk>/retry/", turns.retry, name="retry"),
    path("turns/<int:pk>/branch/", turns.branch, name="branch"),
    path("turns/<int:pk>/show/", turns.show_version, name="version"),
    path("turns/<int:pk>/rate/", turns.rate, name="rate"),
    path("turns/<int:pk>/edit/", turns.edit_form, name="edit"),
    path("turns/<int:pk>/regenerate/", turns.regenerate_menu, name="regenerate"),
    path("turns/<int:pk>/answer/", turns.answer_source, name="answer"),
    path("turns/<int:pk>/inspector/", inspector.show, name="inspector"),
    path("rounds/<int:pk>/curl/", inspector.curl, name="curl"),
    path("calls/<int:pk>/decide/", turns.decide, name="decide"),
    re_path(r"^calls/(?P<pk>[0-9]{1,15})/(?P<part>arguments|output)/$", calls.value, name="call-value"),
    path("files/<uuid:pk>/", calls.file, name="file"),
    re_path(r"^setup/?$", accounts.first_admin, name="setup"),
    path("healthz", health.check, name="health"),
    path("accounts/login/", accounts.SignIn.as_view(), name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path(
        "accounts/password/",
        auth.PasswordChangeView.as_view(template_name="registration/password.html", success_url="/"),
        name="password",
    ),
    path("language/", login_not_required(set_language), name="language"),
]
