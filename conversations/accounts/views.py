from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from conversations.accounts import setup
from conversations.models.transactions import writing


class SignIn(LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"needs_setup": setup.is_needed()}


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    template_name = "accounts/password.html"
    success_url = "/"
    success_message = _("Your password has been changed.")


@login_not_required
def first_admin(request: HttpRequest) -> HttpResponseBase:
    if not setup.is_needed():
        return redirect("home")
    token = request.GET.get("token", "")
    if not setup.is_valid(token):
        return render(request, "accounts/setup.html", status=403 if request.GET or request.POST else 200)
    form: Any = UserCreationForm(request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)
        user.is_staff = user.is_superuser = True
        with writing():
            if not setup.use(token):
                return redirect("home")
            user.save()
            setup.adopt_demo_data()
        login(request, user, "django.contrib.auth.backends.ModelBackend")
        return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})
