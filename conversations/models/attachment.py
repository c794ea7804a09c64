import uuid

from django.db import models

from conversations.models.fields import CleanText

# The only types that are ever served as themselves: none of them can run a script.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Attachment(models.Model):
    """A file that a tool returned. It lives in the database, which is all that hosts share."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    call = models.ForeignKey("ToolCall", models.CASCADE, related_name="attachments")
    name = CleanText()
    media_type = CleanText()
    data = models.BinaryField()
