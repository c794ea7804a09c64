import uuid
from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError
from django.db.models import QuerySet
from django.utils import translation

from conversations import actions, erasure, toolbox
from conversations.management import accounts, startup
from conversations.models import Assistant, Conversation, Message, SiteSettings, ToolCall, Turn
from conversations.models.accounts import DEMO_ACCOUNT
from conversations.runtime.foreground import Foreground, foreground
from tools.definition import BUILT_IN

# Each conversation's messages. A pair is a message and its edited version.
Script = list[str | tuple[str, str]]
SHOWCASES: dict[str, list[Script]] = {
    "en": [
        [("What is 1250 * 1.05 ** 10?", "What is 1250 * 1.07 ** 10?")],
        ["Save a note: take an umbrella to Shenzhen on Friday", "Show my notes"],
        ["What time is it in Lundonn?", "Sorry, I meant London"],
        ["What will the weather be like in Shenzhen for the next 5 days?"],
        ["What's the weather and time in Beijing and Shanghai?"],
    ],
    "zh-hans": [
        [("1250 * 1.05 ** 10 等于多少？", "1250 * 1.07 ** 10 等于多少？")],
        ["记一下：周五去深圳要带伞", "查看我的笔记"],
        ["轮敦现在几点？", "抱歉，是伦敦"],
        ["未来5天深圳的天气会怎么样？"],
        ["北京和上海现在的天气和时间分别是多少？"],
    ],
}


class Command(BaseCommand):
    help = "Run a few showcase conversations on the offline assistant, replacing earlier, untouched ones."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", metavar="NAME", help="their owner; by default, the first admin")
        parser.add_argument("--language", choices=SHOWCASES, help="by default, the one an admin last used")
        parser.add_argument("--remove", action="store_true", help="erase the demo data")

    def handle(self, *args: Any, user: str | None, remove: bool, **options: Any) -> None:
        startup.migrate()
        if remove:
            self._remove(accounts.named(user) if user else None)
            return
        admin = User.objects.filter(is_superuser=True).order_by("pk").first()
        owner = accounts.named(user) if user else admin or accounts.reserved(DEMO_ACCOUNT)
        assistant = Assistant.objects.filter(provider__kind="demo").order_by("pk").first()
        if assistant is None:
            raise CommandError("The offline assistant has been deleted. Add one under Settings.")
        erasure.erase(_untouched(_demos_of(owner)))
        self._report_kept(owner)
        # Its calls are approved unread, so a user's tool that has taken a built-in's name must stay out.
        others = [name for name, tool in toolbox.everything().items() if tool.source != BUILT_IN]
        switches = actions.Switches(frozenset(others), "auto")
        language = options["language"] or SiteSettings.load().admin_language
        with translation.override(language), foreground(lambda event, trace: None) as engine:
            for messages in SHOWCASES[language]:
                self.stdout.write(_converse(engine, owner, assistant, switches, messages).conversation.title)
        whose = "the first admin's" if owner.username == DEMO_ACCOUNT else f"{owner}'s"
        self.stdout.write(f"These are in {whose} sidebar, and in /review/. `demo --remove` erases them.")

    def _remove(self, owner: User | None) -> None:
        self.stdout.write(f"Erased {erasure.erase(_untouched(_demos_of(owner)))} demo conversations.")
        self._report_kept(owner)

    def _report_kept(self, owner: User | None) -> None:
        if kept := _demos_of(owner).count():
            self.stdout.write(f"Kept {kept} demo conversations that someone has changed, shared or reviewed.")


def _converse(
    engine: Foreground, owner: User, assistant: Assistant, switches: actions.Switches, messages: Script
) -> Turn:
    pk = uuid.uuid4()
    for message in messages:
        text, edited = (message, None) if isinstance(message, str) else message
        turn = actions.send(
            owner, pk, actions.Question(text, assistant, switches), origin=Conversation.Origin.DEMO
        )
        for call in engine.run(turn).open_calls:
            engine.run(actions.decide(owner, call.pk, approved=True))
        if edited:
            engine.run(actions.branch(owner, turn, actions.Question(edited, assistant, switches)))
    return turn


def _demos_of(owner: User | None) -> QuerySet[Conversation]:
    demos = Conversation.objects.filter(origin=Conversation.Origin.DEMO)
    return demos.filter(owner=owner) if owner else demos


def _untouched(demos: QuerySet[Conversation]) -> QuerySet[Conversation]:
    return demos.filter(pk__in=[demo.pk for demo in demos if _is_as_scripted(demo)])


def _is_as_scripted(demo: Conversation) -> bool:
    """One that someone has carried on, renamed, regenerated, rated, shared or reviewed is theirs now."""
    questions = Message.objects.filter(turn__conversation=demo, role="user").order_by("pk")
    asked = list(questions.values_list("content", flat=True))
    # A run that was interrupted leaves the start of a script.
    scripts = [script for showcase in SHOWCASES.values() for script in showcase]
    if not asked or not any(_texts(script)[: len(asked)] == asked for script in scripts):
        return False
    reviewed = ToolCall.objects.filter(turn__conversation=demo).exclude(verdict="", verdict_note="")
    judged = demo.turns.exclude(rating=0, verdict="", verdict_note="")
    return demo.title == Conversation.title_from(asked[0]) and not (
        demo.shares.exists() or judged.exists() or reviewed.exists()
    )


def _texts(script: Script) -> list[str]:
    return [text for message in script for text in ([message] if isinstance(message, str) else message)]
