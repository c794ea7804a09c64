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
from conversations.models import Conversation, Message, Round, Snapshot, ToolCall, Turn
from conversations.record import results
from conversations.refusals import Refused
from tools.execution import Failure, Outcome

OPTIONS: Json = {
    "api": "chat",
    "base_url": "",
    "author": "import",
    "private_prompt": False,
    "request": {},
    "hosted_tools": [],
    "answer_schema": None,
}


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
        self.user, self.model = user, (transcript.model or "")[:200]
        super().__init__(Conversation(owner=user, origin=Conversation.Origin.IMPORT))
        self.unanswered: list[int] = []
        self.instructions: list[str] = []
        self.prompt, self.tools = Snapshot.of(""), Snapshot.of(_flat_tools(transcript.tools or []))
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
            answered = next(
                (n for n in self.unanswered if said.tool_call_id in (None, self.calls[n].provider_id)), None
            )
            if answered is None:
                raise Refused(
                    _("%s: this result answers no call of the assistant message before it.") % place
                )
            failure = Failure.TOOL_ERROR if said.content.startswith("Error: ") else None
            text = said.content.removeprefix("Error: ")
            self._end(answered, results.ending(self.calls[answered], Outcome(text, failure)))
        elif said.role == "user":
            self._open_turn(said.content)
        else:
            self._add_round(said)

    def _open_turn(self, text: str) -> None:
        self._close_calls()
        depth, parent = len(self.turns), self.turns[-1] if self.turns else None
        turn = Turn(
            conversation=self.conversation,
            parent=parent,
            depth=depth,
            submit_key=str(depth),
            status="stopped",
        )
        self.turns.append(turn)
        self._say("user", text if text.strip() else "(no text)")

    def _add_round(self, said: Said) -> None:
        self._close_calls()
        if not self.turns:
            self._open_turn("")
        message = self._say("assistant", said.content or said.refusal)
        message.reasoning, message.author, turn = said.reasoning_content, OPTIONS["author"], self.turns[-1]
        if self.instructions:  # system messages since the last request replace the prompt
            self.prompt, self.instructions = Snapshot.of("\n\n".join(self.instructions).strip()), []
        snapshots = {"prompt": self.prompt, "tools": self.tools, "options": Snapshot.of(OPTIONS)}
        round_ = Round(
            turn=turn, model=self.model, message=message, message_count=message.position, **snapshots
        )
        self.rounds.append(round_)
        calls = said.tool_calls or ([said.function_call] if said.function_call else [])
        turn.status = "stopped" if calls else "done"
        for position, asked in enumerate(calls):
            call = ToolCall(
                turn=turn, round=round_, position=position, user=self.user, model=self.model, origin="import"
            )
            call.provider_id, call.name, call.arguments = asked.id or "", asked.name[:200], asked.arguments
            call.freeform = asked.type == "custom"
            self.unanswered.append(len(self.calls))
            self.calls.append(call)

    def _say(self, role: str, content: str) -> Message:
        position = 0 if role == "user" else self.messages[-1].position + 1
        self.messages.append(Message(turn=self.turns[-1], position=position, role=role, content=content))
        return self.messages[-1]

    def _end(self, number: int, ending: results.Ending) -> None:
        self.unanswered.remove(number)
        self.calls[number] = ending.call
        ending.call.result = self._say("tool", ending.for_model)

    def _close_calls(self) -> None:
        for number in list(self.unanswered):
            outcome = Outcome("The imported file has no result for this call.")
            self._end(number, results.ending(self.calls[number], outcome, ToolCall.Status.INTERRUPTED))


def _flat_tools(tools: list[Json]) -> list[Json]:
    flat = [
        tool | inner if isinstance(inner := tool.get(str(tool.get("type"))), dict) else tool for tool in tools
    ]
    keys = ("name", "description", "parameters")
    return [
        clean_json(
            {"type": "custom" if tool.get("type") == "custom" else "function"}
            | {k: tool[k] for k in keys if k in tool}
        )
        for tool in flat
        if isinstance(tool.get("name"), str)
    ]
