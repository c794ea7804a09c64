"""An archive as a trace's rows. Its calls are marked as imported, since anyone can write such a file."""

from django.contrib.auth.models import User

from conversations.interchange import archive, import_store
from conversations.llm.text import clean_json
from conversations.models import Attachment, Conversation, Message, Round, Snapshot, ToolCall, Turn
from conversations.models.tool_call import HOSTED
from conversations.record import results, rows

TURN_FIELDS = {"status", "cause", "error", "tool_choice"}
ROUND_FIELDS = archive.Round.model_fields.keys() - {"setup", "reply", "draft", "citations", "calls"}
CALL_FIELDS = archive.Call.model_fields.keys() - {"name", "is_hosted", "extras", "files", "told"}


class ArchiveRows(import_store.Rows):
    def __init__(self, user: User, archived: archive.Archive) -> None:
        super().__init__(Conversation(owner=user, title=archived.title, origin=Conversation.Origin.IMPORT))
        self.snapshots = [_snapshots(setup) for setup in archived.setups]
        for turn in archived.turns:
            self._add_turn(turn)
        self.head = self.turns[archived.head]

    def _add_turn(self, archived: archive.Turn) -> None:
        turn = Turn(submit_key=str(len(self.turns)), **archived.model_dump(include=TURN_FIELDS))
        parent = None if archived.parent is None else self.turns[archived.parent]
        messages = [self.question(turn, parent, archived.messages[0].content)]
        for position, message in enumerate(archived.messages[1:], 1):
            messages.append(Message(turn=turn, position=position, **message.model_dump()))
        self.turns.append(turn)
        self.messages += messages
        for round_ in archived.rounds:
            self._add_round(turn, round_, messages)

    def _add_round(self, turn: Turn, archived: archive.Round, messages: list[Message]) -> None:
        prompt, tools, options = self.snapshots[archived.setup]
        round_ = rows.new_round(turn, archived.model, prompt, tools, options, archived.message_count)
        for name in ROUND_FIELDS:
            setattr(round_, name, getattr(archived, name))
        round_.draft = archived.draft.model_dump(exclude_defaults=True)
        round_.response = archived.model_dump(include={"citations"}) if archived.citations else None
        if archived.reply is not None:
            round_.message = messages[archived.reply]
            round_.message.author = rows.IMPORT_AUTHOR
        self.rounds.append(round_)
        for position, call in enumerate(archived.calls):
            self._add_call(round_, position, call, messages)

    def _add_call(
        self, round_: Round, position: int, archived: archive.Call, messages: list[Message]
    ) -> None:
        call = rows.new_call(round_, position, "", archived.name, "", False, origin=ToolCall.Origin.IMPORT)
        for name in CALL_FIELDS:
            setattr(call, name, getattr(archived, name))
        call.output_chars = len(call.output)
        call.private = HOSTED if archived.is_hosted else None
        call.result = None if archived.told is None else messages[archived.told]
        files = [Attachment(call=call, **file.model_dump()) for file in archived.files]
        extras = archived.extras.model_dump(exclude_defaults=True)
        if files:
            extras["files"] = [results.about(file) for file in files]
        call.extras = extras | results.gist_if_long(call) or None
        self.calls.append(call)
        self.attachments += files


def _snapshots(setup: archive.Setup) -> list[Snapshot]:
    options = rows.options(
        rows.IMPORT_AUTHOR,
        api=setup.api,
        request=setup.options,
        hosted_tools=setup.hosted_tools,
        answer_schema=setup.answer_schema,
    )
    tools = [tool.model_dump(exclude_none=True) for tool in setup.tools]
    return [Snapshot.of(clean_json(value)) for value in (setup.prompt, tools, options)]
