from django.conf import settings
from django.db import models
from django.utils import timezone

from conversations.models.fields import CleanText


class Note(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # A note made in a demo conversation is seen only there, and is erased with it.
    demo = models.ForeignKey("Conversation", models.CASCADE, null=True, related_name="+")
    title = CleanText()
    text = CleanText()
    created_at = models.DateTimeField(default=timezone.now)
