"""What must follow when an account changes, whether in the admin, a command or a script."""

from typing import Any

from django.contrib.auth import SESSION_KEY, user_logged_out
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models.signals import post_delete, post_save, pre_save
from django.dispatch import receiver
from django.utils import timezone

from conversations import actions
from conversations.accounts import setup
from conversations.models import Turn
from conversations.models.accounts import is_deactivated
from conversations.models.turn import UNFINISHED
from conversations.runtime import wake


@receiver(pre_save, sender=User)
def end_sessions(instance: User, raw: bool, **kwargs: Any) -> None:
    """Also on reactivating, since a bulk update may have deactivated the account unnoticed."""
    if raw or not User.objects.filter(pk=instance.pk, is_active=not instance.is_active).exists():
        return
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    own = [each.pk for each in sessions if each.get_decoded().get(SESSION_KEY) == str(instance.pk)]
    Session.objects.filter(pk__in=own).delete()


@receiver(post_save, sender=User)
def stop_turns(instance: User, raw: bool, **kwargs: Any) -> None:
    if raw or not is_deactivated(instance):
        return
    unfinished = Turn.objects.filter(
        conversation__owner=instance, conversation__deleted_at=None, status__in=UNFINISHED
    )
    for turn in unfinished:
        actions.stop(instance, turn.pk)


@receiver(post_save, sender=User)
def retire_setup_link(instance: User, **kwargs: Any) -> None:
    if instance.is_superuser:
        setup.retire_link()


@receiver([post_save, post_delete], sender=User)
@receiver(user_logged_out)
def recheck_sockets(instance: User | None = None, user: User | None = None, **kwargs: Any) -> None:
    """Sockets check their session every few seconds anyway. This makes it immediate."""
    if changed := instance or user:
        wake.recheck_sockets(changed.pk)
