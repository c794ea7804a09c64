"""The accounts that commands act as, and what an account's flags mean here."""

from django.contrib.auth.models import User

# Brackets are not allowed in usernames, so nobody can be given these.
ASK_ACCOUNT = "(ask)"
DEMO_ACCOUNT = "(demo)"
# These are inactive so that they cannot sign in, not because an admin has shut them out.
RESERVED = (ASK_ACCOUNT, DEMO_ACCOUNT)


def is_deactivated(user: User) -> bool:
    return not user.is_active and user.username not in RESERVED


def is_trusted(user: User) -> bool:
    """Staff can run any tool from the playground, and `ask` needs a shell on the server."""
    return user.is_staff or user.username == ASK_ACCOUNT
