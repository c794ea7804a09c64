from django.db import models

from conversations.models.fields import CleanJson, CleanText


class Round(models.Model):
    """One model request. It has a message once it has succeeded, or was stopped after some text."""

    turn = models.ForeignKey("Turn", models.CASCADE, related_name="rounds")
    model = CleanText()
    prompt = models.ForeignKey("Snapshot", models.DO_NOTHING, related_name="+")
    tools = models.ForeignKey("Snapshot", models.DO_NOTHING, related_name="+")
    options = models.ForeignKey("Snapshot", models.DO_NOTHING, related_name="+")
    choice = models.CharField(max_length=64, default="auto")
    workarounds = models.JSONField(default=list)
    structured = models.BooleanField(default=False)
    # The history sent: the earlier turns but the oldest few, then this many of the turn's own messages.
    skipped_turns = models.PositiveIntegerField(default=0)
    message_count = models.PositiveIntegerField()

    message = models.OneToOneField("Message", models.DO_NOTHING, null=True, related_name="round")
    input_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    # Imported rounds have no timings.
    started_at = models.DateTimeField(null=True, db_index=True)
    first_token_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    finish_reason = CleanText(blank=True)
    cause = models.CharField(max_length=16, blank=True)
    error = CleanText(blank=True)
    # What has streamed but is in no message: {"text", "reasoning", "calls"}.
    draft = CleanJson(default=dict)
    # What the provider said about its reply, where it did: {"id", "model", "citations"}.
    response = CleanJson(null=True)

    @property
    def is_open(self) -> bool:
        return self.started_at is not None and self.finished_at is None

    @property
    def citations(self) -> list[dict[str, str]]:
        return list((self.response or {}).get("citations", []))

    @property
    def has_private_prompt(self) -> bool:
        """Marked so when it was sent, or now. Without an assistant to ask, it counts as marked."""
        options = self.options.value
        assistant = self.turn.assistant
        return options["author"] != "import" and (
            options["private_prompt"] or not assistant or assistant.prompt_is_private
        )

    @property
    def succeeded(self) -> bool:
        return self.message_id is not None and not self.cause
