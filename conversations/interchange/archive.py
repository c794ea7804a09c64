"""The archive: a conversation's whole record, with every branch. docs/demos.md describes the format.

A file may come from anyone, so each field is checked before a page or a request is built from it.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    model_validator,
)

from conversations.llm.request import Json
from conversations.models import ToolCall
from conversations.presenters.wording import CAUSES
from conversations.refusals import Refused
from tools import Chart

FORMAT = "tracechat-archive"
VERSION = 1


def _known_cause(cause: str) -> str:
    if cause and cause not in CAUSES:
        raise ValueError("unknown cause")
    return cause


Count = Annotated[int, Field(ge=0, lt=2**31)]
Name = Annotated[str, Field(max_length=200)]
Choice = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")]
Cause = Annotated[str, AfterValidator(_known_cause)]
Moment = Annotated[
    AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]


class Part(BaseModel):
    model_config = ConfigDict(from_attributes=True, ser_json_bytes="base64", val_json_bytes="base64")


class About(Part):
    name: Name
    type: Name
    size: Count


class File(Part):
    name: Name
    media_type: Name
    data: bytes


class Drawn(Part):
    kind: Literal["line", "bar"]
    unit: Name
    labels: list[Name]
    series: list[tuple[Name, list[FiniteFloat | None]]] = Field(max_length=6)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        Chart(self.labels, {str(n): values for n, (_name, values) in enumerate(self.series)})
        return self


class Extras(Part):
    chart: Drawn | None = None
    credit: tuple[str, str] | None = None
    left_out: list[About] = []
    is_cut: bool = False


class Call(Part):
    provider_id: str
    name: Name
    freeform: bool
    is_hosted: bool
    arguments: str
    status: Literal["succeeded", "failed", "interrupted", "denied", "cancelled"]
    failure: ToolCall.Failure | Literal[""]
    error_group: Name
    started_at: Moment | None
    duration_ms: Annotated[FiniteFloat, Field(ge=0, lt=1e10)] | None
    approved: bool | None
    decided_at: Moment | None = None
    denial_reason: str
    summary: Name
    output: str
    traceback: str
    extras: Extras
    files: list[File] = Field(max_length=1000)
    # The place, among its turn's messages, of what the model was told.
    told: Count | None


class DraftedCall(Part):
    name: str
    arguments: str
    kind: str


class Draft(Part):
    text: str = ""
    reasoning: str = ""
    calls: list[DraftedCall] = Field([], max_length=1000)


class Citation(Part):
    name: Name
    url: str = Field(pattern=r"^(https?://|$)")


class Tool(Part):
    type: Literal["function", "custom"]
    name: str
    description: Any = None
    parameters: Json | None = None


class Setup(Part):
    """What a request held besides the history. Many rounds share one."""

    prompt: str
    tools: list[Tool]
    api: Literal["chat", "responses", "demo"]
    options: Json
    hosted_tools: list[Json]
    answer_schema: Json | None


class Round(Part):
    model: Name
    setup: Count
    choice: Choice
    workarounds: list[Choice]
    structured: bool
    skipped_turns: Count
    message_count: Count
    # The place of its reply among its turn's messages.
    reply: Count | None
    input_tokens: Count | None
    output_tokens: Count | None
    started_at: Moment | None
    first_token_at: Moment | None
    finished_at: Moment | None
    finish_reason: str
    cause: Cause
    error: str
    draft: Draft
    citations: list[Citation]
    calls: list[Call]


class Message(Part):
    role: Literal["user", "assistant", "tool"]
    content: str
    reasoning: str


class Turn(Part):
    # The place of an earlier turn.
    parent: Count | None
    status: Literal["done", "failed", "stopped"]
    cause: Cause
    error: str
    tool_choice: Choice
    messages: list[Message]
    rounds: list[Round]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        """One question, and then only messages that belong to one round or one call."""
        owned = [(0, "user")]
        for round_ in self.rounds:
            if round_.started_at and not round_.finished_at:
                raise ValueError("a round has not ended")
            owned += [(round_.reply, "assistant")] if round_.reply is not None else []
            owned += [(call.told, "tool") for call in round_.calls if call.told is not None]
        if sorted(owned) != [(n, message.role) for n, message in enumerate(self.messages)]:
            raise ValueError("the messages do not match the rounds")
        return self


class Archive(Part):
    format: str = FORMAT
    version: int = VERSION
    title: str = Field(max_length=1000)
    # The place of the last turn of the branch on show.
    head: Count
    setups: list[Setup]
    turns: list[Turn]

    @model_validator(mode="after")
    def _points_only_at_what_it_has(self) -> Self:
        has_parents = all(turn.parent is None or turn.parent < n for n, turn in enumerate(self.turns))
        has_setups = all(round_.setup < len(self.setups) for turn in self.turns for round_ in turn.rounds)
        if not (has_parents and has_setups and self.head < len(self.turns)):
            raise ValueError("it points at a turn or a setup that it does not have")
        return self

    @property
    def size(self) -> int:
        rounds = [round_ for turn in self.turns for round_ in turn.rounds]
        return len(self.turns) + len(rounds) + sum(len(round_.calls) for round_ in rounds)


def is_one(document: object) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def read(document: Json, line: int) -> Archive:
    if isinstance(document.get("version"), int) and document["version"] > VERSION:
        raise Refused(_("This archive is from a newer Tracechat. Upgrade, then import it."))
    try:
        return Archive.model_validate(document)
    except ValidationError as error:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in error.errors()[0]["loc"])
        message = _("The archive at line %(line)d is damaged, at %(path)s. Export it again.")
        raise Refused(message % {"line": line, "path": path.lstrip(".") or "turns"}) from None
