from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import LoginView
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare

from conversations.models.transactions import writing
from conversations.web import setup
from conversations.web.http import plain_text


class SignIn(LoginView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"needs_setup": setup.is_needed()}


@login_not_required
def first_admin(request: HttpRequest) -> HttpResponseBase:
    if not setup.is_needed():
        return redirect("home")
    if not constant_time_compare(request.GET.get("token", ""), setup.token()):
        return render(request, "registration/setup.html", status=403 if request.GET or request.POST else 200)
    form: Any = UserCreationForm(request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)
        user.is_staff = user.is_superuser = True
        with writing():
            if not setup.is_needed():
                return redirect("home")
            user.save()
            setup.adopt_demo_data()
        login(request, user, "django.contrib.auth.backends.ModelBackend")
        return redirect("home")
    return render(request, "registration/setup.html", {"form": form})


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return plain_text("ok")
