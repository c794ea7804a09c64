import json
import uuid
from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError

from conversations import actions, toolbox
from conversations.management import accounts, startup
from conversations.management.foreground import Foreground, foreground
from conversations.models import Assistant, Conversation, Message, Note, ToolCall, Turn
from conversations.review.erasure import erase
from conversations.web.setup import DEMO_ACCOUNT

# Each conversation's messages. A pair is a message and its edited version.
SHOWCASE: list[list[str | tuple[str, str]]] = [
    [("What is 1250 * 1.05 ** 10?", "What is 1250 * 1.07 ** 10?")],
    ["Save a note: take an umbrella to Shenzhen on Friday", "Show my notes"],
    ["What time is it in Lundonn?", "Sorry, I meant London"],
    ["未来5天深圳的天气会怎么样？"],
    ["北京和上海现在的天气和时间分别是多少？"],
]


class Command(BaseCommand):
    help = "Run a few showcase conversations on the offline assistant, replacing any earlier ones."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", metavar="NAME", help="their owner; by default, the first admin")
        parser.add_argument("--remove", action="store_true", help="erase the demo data")

    def handle(self, *args: Any, user: str | None, remove: bool, **options: Any) -> None:
        startup.migrate()
        if remove:
            self.stdout.write(f"Erased {_remove()} demo conversations.")
            return
        admin = User.objects.filter(is_superuser=True).order_by("pk").first()
        owner = accounts.named(user) if user else admin or accounts.reserved(DEMO_ACCOUNT)
        assistant = Assistant.objects.filter(provider__kind="demo").order_by("pk").first()
        if assistant is None:
            raise CommandError("The offline assistant has been deleted. Add one under Models.")
        _remove()
        toolbox.everything()
        with foreground(lambda event, trace: None) as engine:
            for messages in SHOWCASE:
                self.stdout.write(_converse(engine, owner, assistant, messages).conversation.title)
        whose = "the first admin's" if owner.username == DEMO_ACCOUNT else f"{owner}'s"
        self.stdout.write(f"These are in {whose} sidebar, and in /review/. `demo --remove` erases them.")


def _converse(
    engine: Foreground, owner: User, assistant: Assistant, messages: list[str | tuple[str, str]]
) -> Turn:
    pk = uuid.uuid4()
    for message in messages:
        text, edited = (message, None) if isinstance(message, str) else message
        turn = actions.send(owner, pk, actions.Question(text, assistant), origin=Conversation.Origin.DEMO)
        for call in engine.run(turn).open_calls:
            engine.run(actions.decide(owner, call.pk, approved=True))
        if edited:
            engine.run(actions.branch(owner, turn.pk, edited, assistant, uuid.uuid4().hex))
    return turn


def _remove() -> int:
    """A demo conversation that someone has carried on is theirs now, and stays."""
    scripted = [
        text for messages in SHOWCASE for m in messages for text in ([m] if isinstance(m, str) else m)
    ]
    demos = Conversation.objects.filter(origin=Conversation.Origin.DEMO)
    own_words = Message.objects.filter(turn__conversation__in=demos, role="user").exclude(
        content__in=scripted
    )
    demos = demos.exclude(pk__in=own_words.values("turn__conversation"))
    for call in ToolCall.objects.filter(turn__conversation__in=demos, name="save_note", status="succeeded"):
        notes = Note.objects.filter(
            owner=call.user_id, created_at__gte=call.created_at, **json.loads(call.arguments)
        )
        Note.objects.filter(pk__in=list(notes.order_by("pk").values_list("pk", flat=True)[:1])).delete()
    count = demos.count()
    erase(demos)
    return count
