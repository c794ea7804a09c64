from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView, PasswordChangeView
from django.urls import path, re_path
from django.views.i18n import set_language

from conversations.accounts import views

change_password = PasswordChangeView.as_view(template_name="accounts/password.html", success_url="/")

urlpatterns = [
    re_path(r"^setup/?$", views.first_admin, name="setup"),
    path("accounts/login/", views.SignIn.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", change_password, name="password"),
    path("language/", login_not_required(set_language), name="language"),
]
