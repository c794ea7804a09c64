from django.db import models

from conversations.models.fields import CleanJson, CleanText


class Message(models.Model):
    """What was said. A tool message holds what the model was told; its call holds the whole output."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        TOOL = "tool"

    turn = models.ForeignKey("Turn", models.CASCADE, related_name="messages", db_index=False)
    position = models.PositiveIntegerField()
    role = models.CharField(max_length=9, choices=Role)
    # Private fields, such as signed reasoning, go back only to the endpoint and model named by `author`.
    author = models.CharField(max_length=16, blank=True)
    private = CleanJson(null=True)
    content = CleanText(blank=True)
    reasoning = CleanText(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["turn", "position"], name="message_order")]
