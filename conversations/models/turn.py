from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from conversations.models.fields import CleanJson, CleanText
from conversations.models.judged import Judged

LEASE = timedelta(seconds=8)
UNFINISHED = ("queued", "running", "waiting")


def new_lease() -> datetime:
    return timezone.now() + LEASE


class Turn(Judged):
    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting for approval")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        STOPPED = "stopped", _("Stopped")

    conversation = models.ForeignKey("Conversation", models.CASCADE, related_name="turns", db_index=False)
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="children")
    depth = models.PositiveIntegerField(default=0)
    submit_key = models.CharField(max_length=64)
    assistant = models.ForeignKey("Assistant", models.PROTECT, null=True)
    tools = models.JSONField(default=list)
    tools_off = models.JSONField(default=list)
    tool_choice = models.CharField(max_length=64, default="auto")
    language = models.CharField(max_length=10, default="en")
    time_zone = models.CharField(max_length=64, default="UTC")
    skipped_turns = models.PositiveIntegerField(default=0)

    status = models.CharField(max_length=8, choices=Status, default=Status.QUEUED)
    # Each claim takes a new epoch, and each write names it, which shuts out a stale worker.
    epoch = models.PositiveIntegerField(default=0)
    # Set only while queued or running. Once it has passed, any server may claim the turn.
    lease_until = models.DateTimeField(null=True)
    crashes = models.PositiveSmallIntegerField(default=0)
    stop_requested = models.BooleanField(default=False)
    rounds_before_retry = models.PositiveIntegerField(default=0)
    cause = models.CharField(max_length=16, blank=True)
    error = CleanText(blank=True)

    rating = models.SmallIntegerField(default=0)
    rated_at = models.DateTimeField(null=True)
    # Why the answer was bad, in its user's words.
    comment = CleanText(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Set as it ends: how many values in its answer have no source, the model that wrote it, and its marks.
    unsourced = models.PositiveIntegerField(null=True)
    answered_by = CleanText(blank=True)
    marks = CleanJson(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "submit_key"], name="resend_is_ignored"),
            models.UniqueConstraint(
                fields=["conversation"], condition=models.Q(status__in=UNFINISHED), name="one_unfinished_turn"
            ),
        ]
        indexes = [
            # The sweep for expired leases, and the count of a user's running turns.
            models.Index(
                fields=["lease_until"], condition=models.Q(lease_until__isnull=False), name="leases"
            ),
            # The reviewers' list of rated answers.
            models.Index(fields=["rated_at"], condition=~models.Q(rating=0), name="feedback"),
            # Which conversations were active in a period.
            models.Index(fields=["created_at", "conversation"], name="turns_by_time"),
            # The answers that need a look.
            models.Index(
                fields=["created_at", "conversation", "verdict", "answered_by"],
                condition=models.Q(unsourced__gt=0),
                name="flagged_answers",
            ),
        ]

    @property
    def question(self) -> str:
        return self.messages.get(position=0).content

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED
