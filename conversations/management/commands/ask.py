import json
import sys
import uuid
from argparse import ArgumentParser
from contextlib import redirect_stdout
from typing import Any, TextIO

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError

from conversations import actions, toolbox
from conversations.llm.request import Json
from conversations.management import accounts, reports, startup
from conversations.management.terminal import Printer, printable
from conversations.models import Assistant, Conversation, ToolCall, Trace, Turn
from conversations.models.accounts import ASK_ACCOUNT
from conversations.presenters.wording import CAUSES
from conversations.refusals import Refused
from conversations.runtime.foreground import foreground
from conversations.sources import fields
from conversations.sources.marks import Mark, without_a_source


class Command(BaseCommand):
    help = "Run one turn, and print its tool calls and its answer."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("text")
        parser.add_argument("--conversation", metavar="ID", help="continue this conversation")
        parser.add_argument(
            "--user", metavar="NAME", help="ask as this user, so that it shows in their sidebar"
        )
        parser.add_argument("--assistant", metavar="NAME")
        parser.add_argument("--tool-choice", default="", metavar="auto|none|required|TOOL")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        out = sys.stdout
        try:
            with redirect_stdout(sys.stderr):  # a tool may print
                report = _report(self._ask(None if options["json"] else out, options))
        except (Refused, CommandError) as error:
            report = reports.report("failed", str(error))
        if options["json"]:
            print(json.dumps(report, ensure_ascii=False), file=out)
        else:
            for line in (
                report["error"],
                report["conversation"] and f"conversation {report['conversation']}",
            ):
                if line:
                    print(printable(line), file=sys.stderr)
        if report["status"] != "done":
            sys.exit(1)

    def _ask(self, out: TextIO | None, options: Json) -> Trace:
        startup.migrate()
        toolbox.everything()
        user = accounts.named(options["user"]) if options["user"] else accounts.reserved(ASK_ACCOUNT)
        conversation = _conversation(user, options["conversation"])
        assistant = _assistant(user, options["assistant"], conversation)
        with foreground(Printer(out) if out else lambda event, trace: None) as engine:
            engine.wait_for_mcp_servers()
            tools_off = frozenset(conversation.head.tools_off if conversation.head else ())
            switches = actions.Switches(tools_off, options["tool_choice"])
            question = actions.Question(options["text"], assistant, switches)
            trace = engine.run(actions.send(user, conversation.pk, question))
            while trace.turn.status == "waiting" and sys.stdin.isatty():
                trace = engine.run(_prompt_for_approval(user, trace))
        return trace


def _conversation(user: User, pk: str | None) -> Conversation:
    try:
        return Conversation.of(user).get(pk=uuid.UUID(pk)) if pk else Conversation()
    except (ValueError, Conversation.DoesNotExist):
        raise CommandError(f"{user} has no conversation {pk!r}. For another user's, add --user.") from None


def _assistant(user: User, name: str | None, conversation: Conversation) -> Assistant:
    available = Assistant.available_to(user)
    if name:
        matches = [a for a in available if name.casefold() in (a.name.casefold(), str(a).casefold())]
    elif conversation.assistant_id:
        matches = [a for a in available if a.pk == conversation.assistant_id]
    else:
        matches = available
    if not matches:
        raise CommandError(f"That assistant is not available. Choose from: {', '.join(map(str, available))}.")
    return matches[0]


def _prompt_for_approval(user: User, trace: Trace) -> Turn:
    for call in trace.open_calls:
        try:
            print(printable(_approval_prompt(call)), end="", flush=True)
            reply = input().strip()
        except (EOFError, KeyboardInterrupt):
            return actions.stop(user, trace.turn.pk)
        reason = "" if reply.lower() in ("n", "no") else reply
        actions.decide(user, call.pk, reply.lower() in ("y", "yes"), reason)
    return trace.turn


def _approval_prompt(call: ToolCall) -> str:
    lines = [f"{call.name} {call.arguments}"]
    if values := without_a_source(call.marks):
        lines.append(f"In no message, file or earlier result: {', '.join(values)}")
    for run in (call.repeats or {}).get("runs", []):
        lines.append(f"It ran in another version of this conversation: {run['arguments']} → {run['summary']}")
    return "\n".join([*lines, "Approve? [y/N, or a reason to deny] "])


def _report(trace: Trace) -> reports.Report:
    turn = trace.turn
    input_tokens, output_tokens = trace.usage or (None, None)
    return reports.report(
        turn.status,
        _error_of(turn),
        conversation=str(turn.conversation_id),
        answer=trace.answer,
        tool_calls=list(turn.calls.order_by("pk").values("name", "arguments", "status", "output")),
        usage={"input_tokens": input_tokens, "output_tokens": output_tokens},
        unsourced=[
            *(each for call in trace.calls for each in _unsourced(call.marks, call.name)),
            *_unsourced(turn.marks, None),
        ],
    )


def _unsourced(marks: list[Mark] | None, tool: str | None) -> list[Json]:
    places = dict.fromkeys(
        (mark["text"], tuple(mark["path"] or ())) for mark in marks or [] if not mark["found"]
    )
    return [{"value": text, "tool": tool, "field": fields.written(path) or None} for text, path in places]


def _error_of(turn: Turn) -> str | None:
    if turn.cause:
        return f"{CAUSES[turn.cause]} {turn.error}".strip()
    return "A call is waiting for approval." if turn.status == Turn.Status.WAITING else None
