from functools import cached_property
from typing import Literal

from django.conf import settings
from django.db import connection, models
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from conversations.models import log_indexes
from conversations.models.fields import CleanJson, CleanText
from conversations.models.flags import Flag
from conversations.models.judged import Judged

PREVIEW_CHARS = 6000
OPEN = ("queued", "awaiting_approval", "running")
INVALID = ("unknown_tool", "bad_arguments")
REFUSALS = (*INVALID, "not_allowed")
# The `private` of an imported call that the provider had run. Its origin must say that it was imported.
HOSTED = {"hosted": True}


def is_hosted(origin: str, private: object) -> bool:
    return origin == "provider" or (origin == "import" and private == HOSTED)


class ToolCall(Judged):
    """One invocation. These rows are the log."""

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        AWAITING_APPROVAL = "awaiting_approval", _("Awaiting approval")
        RUNNING = "running", _("Running")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")
        INTERRUPTED = "interrupted", _("Interrupted")
        DENIED = "denied", _("Denied")
        CANCELLED = "cancelled", _("Cancelled")

    class Failure(models.TextChoices):
        UNKNOWN_TOOL = "unknown_tool", _("Unknown tool")
        BAD_ARGUMENTS = "bad_arguments", _("Bad arguments")
        NOT_ALLOWED = "not_allowed", _("Not allowed")
        TIMEOUT = "timeout", _("Timeout")
        TOOL_ERROR = "tool_error", _("Tool error")
        EXCEPTION = "exception", _("Exception")

    class Origin(models.TextChoices):
        MODEL = "model", _("Asked for by the model")
        PROVIDER = "provider", _("Run by the provider")
        MANUAL = "manual", _("Manual run")
        IMPORT = "import", _("Imported")
        DEMO = "demo", _("Demo data")

    # A manual run has no turn. User, assistant, model and rating are copies, so the log reads one table.
    turn = models.ForeignKey("Turn", models.CASCADE, null=True, related_name="calls")
    round = models.ForeignKey("Round", models.DO_NOTHING, null=True, related_name="calls")
    result = models.OneToOneField("Message", models.DO_NOTHING, null=True, related_name="call")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False, verbose_name=_("user")
    )
    assistant = models.ForeignKey(
        "Assistant", models.PROTECT, null=True, related_name="+", db_index=False, verbose_name=_("assistant")
    )
    model = CleanText(_("model"), blank=True)
    origin = models.CharField(_("origin"), max_length=8, choices=Origin, default=Origin.MODEL)
    position = models.PositiveIntegerField(default=0)
    provider_id = CleanText(blank=True)
    name = CleanText(_("tool"))
    freeform = models.BooleanField(default=False)

    status = models.CharField(_("status"), max_length=17, choices=Status)
    failure = models.CharField(max_length=13, choices=Failure, blank=True)
    # The error without its particulars, by which the dashboard groups.
    error_group = CleanText(blank=True)
    created_at = models.DateTimeField(_("time"), default=timezone.now)
    started_at = models.DateTimeField(null=True)
    duration_ms = models.FloatField(_("duration (ms)"), null=True)

    approved = models.BooleanField(null=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    decided_at = models.DateTimeField(null=True)
    denial_reason = CleanText(blank=True)
    # The tool's runs in other versions of the conversation, for which approval was asked: see policy.py.
    repeats = CleanJson(null=True)

    rating = models.SmallIntegerField(default=0)
    # A sum of `Flag`s. None on a manual run, and on an old call until the `flag` command has seen it.
    flags = models.PositiveSmallIntegerField(null=True)
    # On the arguments: see sources/marks.py.
    marks = CleanJson(null=True)

    summary = CleanText(blank=True)
    output_chars = models.PositiveIntegerField(default=0)
    # Large values come last: SQLite reads a row from its start.
    private = CleanJson(null=True)
    # For people only: {"chart", "files", "credit", "left_out", "is_cut", "gist"}.
    extras = CleanJson(null=True)
    arguments = CleanText(_("arguments"), blank=True)
    traceback = CleanText(blank=True)
    output = CleanText(_("output"), blank=True)

    # What a running tool last reported. It is shown and not kept.
    progress = ""

    class Meta:
        verbose_name = _("tool call")
        verbose_name_plural = _("tool calls")
        permissions = [("review", "Can review all users' tool calls")]
        indexes = log_indexes.INDEXES

    def __str__(self) -> str:
        return self.name

    @classmethod
    def previews(cls) -> models.QuerySet["ToolCall"]:
        """Without the outputs, which may be megabytes each."""
        return cls.objects.defer("output").annotate(preview=Left("output", PREVIEW_CHARS))

    @classmethod
    def values_in_use(cls, column: Literal["name", "model"]) -> list[str]:
        """A seek in the column's index for each value, where DISTINCT would read all of it."""
        following = f"SELECT MIN({column}) FROM {cls._meta.db_table} WHERE {column} > found.value"
        with connection.cursor() as cursor:
            cursor.execute(
                f"WITH RECURSIVE found(value) AS (SELECT CAST('' AS TEXT) UNION ALL SELECT ({following}) "
                "FROM found WHERE value IS NOT NULL) SELECT value FROM found WHERE value > ''"
            )
            return [value for (value,) in cursor]

    @cached_property
    def preview(self) -> str:
        return self.output[:PREVIEW_CHARS]

    def unload_output(self) -> None:
        """Keep only the preview in memory, as in `previews`."""
        if "output" in vars(self):
            self.preview = self.output[:PREVIEW_CHARS]
            del self.output

    @property
    def flag_names(self) -> list[str]:
        return Flag(self.flags or 0).names

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_hosted(self) -> bool:
        """Whether the provider ran it, within its reply."""
        return is_hosted(self.origin, self.private)

    @property
    def reached_its_tool(self) -> bool:
        """Not if it still waits, or was denied, cancelled or refused first."""
        if self.status == self.Status.FAILED:
            return self.failure not in REFUSALS
        return self.status in (self.Status.RUNNING, self.Status.SUCCEEDED, self.Status.INTERRUPTED)

    @property
    def is_undecided(self) -> bool:
        return self.status == self.Status.AWAITING_APPROVAL and self.approved is None
