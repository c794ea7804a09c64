"""Django's pages for users, which here refuse to leave the site without an admin."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import admin, forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import connection
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

ADMIN_FLAGS = ("is_active", "is_staff", "is_superuser")
LAST_ADMIN = _("This would leave the site without an admin. Make someone else a superuser first.")


def are_the_last_admins(users: Iterable[User]) -> bool:
    admins = User.objects.filter(**dict.fromkeys(ADMIN_FLAGS, True)).order_by("pk")
    if connection.in_atomic_block:  # or two admins could each remove the other at once
        admins = admins.select_for_update(no_key=True)
    current = set(admins.values_list("pk", flat=True))
    return bool(current) and current <= {user.pk for user in users}


class ChangeForm(forms.UserChangeForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        stays_admin = all(self.cleaned_data.get(flag) for flag in ADMIN_FLAGS)
        if not stays_admin and are_the_last_admins([self.instance]):
            raise ValidationError(LAST_ADMIN)


class PasswordForm(forms.AdminPasswordChangeForm):  # type: ignore[type-arg]
    def clean_usable_password(self) -> str:
        choice: str = self.cleaned_data["usable_password"]
        if choice == "false" and are_the_last_admins([self.user]):
            raise ValidationError(LAST_ADMIN)
        return choice


class UserAdmin(admin.UserAdmin):  # type: ignore[type-arg]
    form = ChangeForm
    change_password_form = PasswordForm

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Deleting one user and deleting a selection both ask here what stands in the way."""
        deleted, counts, permissions_needed, protected = super().get_deleted_objects(objs, request)
        if are_the_last_admins(objs):
            protected = [str(LAST_ADMIN)]
        return deleted, counts, permissions_needed, protected
