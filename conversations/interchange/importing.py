"""Saves another program's conversations as traces. Nothing is run, and no timing is made up."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import IO

from django.conf import settings
from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations.interchange import import_store, openai_files
from conversations.interchange.openai_files import MAX_MESSAGES, Said, Transcript
from conversations.llm.request import Json
from conversations.llm.text import clean, clean_json
from conversations.models import Conversation, Message, Snapshot, ToolCall, Turn
from conversations.record import results, rows
from conversations.refusals import Refused
from tools.execution import Failure, Outcome

OPTIONS = Snapshot.of(rows.options(rows.IMPORT_AUTHOR))


def import_file(user: User, file: IO[bytes]) -> list[Conversation]:
    data = file.read(settings.MAX_IMPORT_BYTES + 1)
    if len(data) > settings.MAX_IMPORT_BYTES:
        message = _("The file is larger than %(limit)d bytes (TRACECHAT_MAX_IMPORT_BYTES).")
        raise Refused(message % {"limit": settings.MAX_IMPORT_BYTES})
    transcripts = openai_files.read(data)
    if sum(_rows_in(transcript) for transcript in transcripts) > MAX_MESSAGES:
        raise openai_files.too_many_messages()
    imports = [_Import(user, transcript) for transcript in transcripts]
    for each, fingerprint in zip(imports, _fingerprints(transcripts), strict=True):
        each.conversation.fingerprint = fingerprint
    return import_store.save(user, imports)


def _fingerprints(transcripts: list[Transcript]) -> Iterator[str]:
    """A file may hold one conversation twice, and then it did happen twice."""
    seen: Counter[str] = Counter()
    for transcript in transcripts:
        content = json.dumps(transcript.model_dump(exclude={"place"}))
        digest = hashlib.sha256(content.encode()).hexdigest()[:48]
        seen[digest] += 1
        yield f"{digest}-{seen[digest]}"


def _rows_in(transcript: Transcript) -> int:
    """A call counts as the message that answers it, whether or not the file has one."""
    return sum(1 + len(said.tool_calls or ()) for said in transcript.messages if said.role != "tool")


class _Import(import_store.Rows):
    def __init__(self, user: User, transcript: Transcript) -> None:
        super().__init__(Conversation(owner=user, origin=Conversation.Origin.IMPORT))
        self.model = transcript.model or ""
        self.prompt = Snapshot.of("")
        self.tools = Snapshot.of(_flat_tools(transcript.tools or []))
        # System messages since the last request, which replace the prompt.
        self.instructions: list[str] = []
        # Indexes in `calls`.
        self.unanswered: list[int] = []
        for number, said in enumerate(transcript.messages):
            self._add(said, f"{transcript.place}, messages[{number}]")
        self._close_calls()
        if not self.turns:
            raise Refused(_("%s: there is no user or assistant message.") % transcript.place)
        self.conversation.title = Conversation.title_from(self.messages[0].content)

    def _add(self, said: Said, place: str) -> None:
        if said.role in ("system", "developer"):
            self.instructions.append(clean(said.content))
        elif said.role in ("tool", "function"):
            self._add_result(said, place)
        elif said.role == "user":
            self._add_turn(said.content)
        else:
            self._add_round(said)

    def _add_turn(self, text: str) -> None:
        self._close_calls()
        parent = self.turns[-1] if self.turns else None
        turn = Turn(submit_key=str(len(self.turns)), status=Turn.Status.STOPPED)
        self.turns.append(turn)
        self.messages.append(
            rows.begin_turn(turn, self.conversation, parent, text if text.strip() else "(no text)")
        )

    def _add_round(self, said: Said) -> None:
        self._close_calls()
        if not self.turns:
            self._add_turn("")
        if self.instructions:
            self.prompt = Snapshot.of("\n\n".join(self.instructions).strip())
            self.instructions = []
        turn = self.turns[-1]
        round_ = rows.new_round(turn, self.model, self.prompt, self.tools, OPTIONS, self._next_position)
        round_.message = rows.new_reply(round_, said.content or said.refusal, said.reasoning_content)
        self.rounds.append(round_)
        self.messages.append(round_.message)
        calls = said.tool_calls or ([said.function_call] if said.function_call else [])
        turn.status = Turn.Status.STOPPED if calls else Turn.Status.DONE
        for position, asked in enumerate(calls):
            call = rows.new_call(
                round_,
                position,
                provider_id=asked.id or "",
                name=asked.name,
                arguments=asked.arguments,
                freeform=asked.type == "custom",
                origin=ToolCall.Origin.IMPORT,
            )
            self.unanswered.append(len(self.calls))
            self.calls.append(call)

    def _add_result(self, said: Said, place: str) -> None:
        for index in self.unanswered:
            if said.tool_call_id in (None, self.calls[index].provider_id):
                failure = Failure.TOOL_ERROR if said.content.startswith("Error: ") else None
                self._finish_call(index, Outcome(said.content.removeprefix("Error: "), failure))
                return
        raise Refused(_("%s: this result answers no call of the assistant message before it.") % place)

    def _close_calls(self) -> None:
        for index in list(self.unanswered):
            outcome = Outcome("The imported file has no result for this call.")
            self._finish_call(index, outcome, ToolCall.Status.INTERRUPTED)

    def _finish_call(self, index: int, outcome: Outcome, status: str = "") -> None:
        finished = results.finish(self.calls[index], outcome, status)
        self.unanswered.remove(index)
        self.calls[index] = finished.call
        finished.call.result = Message(
            turn=self.turns[-1],
            position=self._next_position,
            role=Message.Role.TOOL,
            content=finished.for_model,
        )
        self.messages.append(finished.call.result)

    @property
    def _next_position(self) -> int:
        return self.messages[-1].position + 1


def _flat_tools(tools: list[Json]) -> list[Json]:
    """In the flat form of the Responses API, whichever form the file has."""
    flattened = []
    for tool in tools:
        nested = tool.get(str(tool.get("type")))
        fields = tool | nested if isinstance(nested, dict) else tool
        if isinstance(fields.get("name"), str):
            kind = "custom" if fields.get("type") == "custom" else "function"
            kept = {key: fields[key] for key in ("name", "description", "parameters") if key in fields}
            flattened.append(clean_json({"type": kind, **kept}))
    return flattened
