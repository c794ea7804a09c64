from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management import CommandError


def reserved(name: str) -> User:
    """An account that cannot sign in."""
    unusable = {"is_active": False, "password": make_password(None)}
    return User.objects.get_or_create(username=name, defaults=unusable)[0]


def named(name: str) -> User:
    try:
        return User.objects.get(username=name)
    except User.DoesNotExist:
        raise CommandError(f"There is no user {name!r}.") from None
