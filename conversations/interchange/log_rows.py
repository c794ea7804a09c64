"""Another program's log as a trace's rows. No timing is made up."""

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations import transcript
from conversations.interchange import import_store
from conversations.interchange.said import Call, Log, Said
from conversations.llm.text import clean
from conversations.models import Conversation, Message, Round, Snapshot, ToolCall, Turn
from conversations.models.tool_call import HOSTED
from conversations.record import results, rows
from conversations.refusals import Refused
from tools.execution import Failure, Outcome

OPTIONS = Snapshot.of(rows.options(rows.IMPORT_AUTHOR))
ERROR_MARK = "Error: "


class LogRows(import_store.Rows):
    def __init__(self, user: User, log: Log) -> None:
        super().__init__(Conversation(owner=user, origin=Conversation.Origin.IMPORT))
        self.model = log.model
        self.prompt = Snapshot.of("")
        self.tools = Snapshot.of(log.tools)
        # System messages since the last request, which replace the prompt.
        self.instructions: list[str] = []
        # Indexes in `calls`.
        self.unanswered: list[int] = []
        for said in log.messages:
            self._add(said)
        self._close_calls()
        if not self.turns:
            raise Refused(_("%s: there is no user or assistant message.") % log.place)
        self.head = self.turns[-1]
        self.conversation.title = Conversation.title_from(self.messages[0].content)

    def _add(self, said: Said) -> None:
        if said.role == "system":
            self.instructions.append(clean(said.content))
        elif said.role == "tool":
            self._add_result(said)
        elif said.role == "user":
            self._add_turn(said.content)
        elif said.content != transcript.NO_ANSWER:  # our own export says that, where the model said nothing
            self._add_round(said)

    def _add_turn(self, text: str) -> None:
        self._close_calls()
        parent = self.turns[-1] if self.turns else None
        turn = Turn(submit_key=str(len(self.turns)), status=Turn.Status.DONE)
        self.turns.append(turn)
        self.messages.append(self.question(turn, parent, text))

    def _add_round(self, said: Said) -> None:
        self._close_calls()
        if not self.turns:
            self._add_turn("")
        if self.instructions:
            self.prompt = Snapshot.of("\n\n".join(self.instructions).strip())
            self.instructions = []
        turn = self.turns[-1]
        round_ = rows.new_round(turn, self.model, self.prompt, self.tools, OPTIONS, self._next_position)
        round_.message = rows.new_reply(round_, said.content, said.reasoning)
        self.rounds.append(round_)
        self.messages.append(round_.message)
        for position, asked in enumerate(said.calls):
            self._add_call(round_, position, asked)

    def _add_call(self, round_: Round, position: int, asked: Call) -> None:
        call = rows.new_call(
            round_,
            position,
            provider_id=asked.id,
            name=asked.name,
            arguments=asked.arguments,
            freeform=asked.freeform,
            origin=ToolCall.Origin.IMPORT,
        )
        self.unanswered.append(len(self.calls))
        self.calls.append(call)
        if asked.hosted_output is not None:
            call.private = HOSTED
            failure = Failure.TOOL_ERROR if asked.hosted_failed else None
            self._finish_call(self.unanswered[-1], Outcome(asked.hosted_output, failure))

    def _add_result(self, said: Said) -> None:
        index = self._call_answered_by(said)
        text = said.content.removeprefix(ERROR_MARK)
        has_failed = said.is_error or said.content.startswith(ERROR_MARK)
        status = results.status_told_by(text) if has_failed else ""
        self._finish_call(
            index, Outcome(text, Failure.TOOL_ERROR if has_failed and not status else None), status
        )

    def _call_answered_by(self, result: Said) -> int:
        """By its id, then by its name, and only then by its order."""
        candidates = self.unanswered
        wanted = result.call_id or result.own_id
        with_id = [n for n in candidates if wanted and self.calls[n].provider_id == wanted]
        if len(with_id) == 1:
            return with_id[0]
        if with_id or result.call_id:
            candidates = with_id or [n for n in candidates if not self.calls[n].provider_id]
        if result.name:
            candidates = [n for n in candidates if self.calls[n].name == result.name]
        if not candidates:
            raise Refused(
                _("%s: this result answers no call of the assistant message before it.") % result.place
            )
        return candidates[0]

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
