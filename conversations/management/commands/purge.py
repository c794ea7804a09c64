from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from conversations import erasure
from conversations.management import accounts, backups, startup
from conversations.models import Conversation, Note, ToolCall


class Command(BaseCommand):
    help = "Erase conversations for good, with their calls, files and links. Given conditions must all hold."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--older-than",
            type=int,
            metavar="DAYS",
            help="with no message, or with --deleted since then, for this many days",
        )
        parser.add_argument("--user", metavar="NAME", help="this user's; given alone, their notes too")
        parser.add_argument("--deleted", action="store_true", help="those that their owners deleted")
        parser.add_argument("--dry-run", action="store_true", help="only count")

    def handle(
        self, *args: Any, older_than: int | None, user: str | None, deleted: bool, **options: Any
    ) -> None:
        if older_than is None and not user and not deleted:
            raise CommandError("Say what to erase: --older-than, --user or --deleted.")
        startup.migrate()
        conversations = Conversation.objects.all()
        manual = ToolCall.objects.filter(turn=None)
        notes = Note.objects.none()
        if user:
            owner = accounts.named(user)
            conversations = conversations.filter(owner=owner)
            manual = manual.filter(user=owner)
            notes = Note.objects.filter(owner=owner) if older_than is None and not deleted else notes
        if older_than is not None:
            if not 0 <= older_than < 100_000:
                raise CommandError("--older-than takes a number of days, 0 or more.")
            cutoff = timezone.now() - timedelta(days=older_than)
            age = "deleted_at__lt" if deleted else "updated_at__lt"
            conversations = conversations.filter(**{age: cutoff})
            manual = manual.filter(created_at__lt=cutoff)
        if deleted:
            conversations = conversations.exclude(deleted_at=None)
            manual = manual.none()
        calls = ToolCall.objects.filter(turn__conversation__in=conversations).count() + manual.count()
        summary = f"{conversations.count()} conversations, {calls} tool calls and {notes.count()} notes"
        if options["dry_run"]:
            self.stdout.write(f"Would erase {summary}.")
            return
        notes.delete()
        erasure.erase_calls(manual)
        erasure.erase(conversations)
        if not erasure.scrub():
            raise CommandError(
                f"{summary} are gone from the site, but their text is still in the database's files, "
                "because another program is reading them. Close it, and run this command again."
            )
        self.stdout.write(f"Erased {summary}.")
        for copy in backups.copies():
            self.stdout.write(
                f"This copy from before an upgrade is untouched. Delete it to erase there too: {copy}"
            )
