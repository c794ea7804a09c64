from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from conversations.interchange.importing import import_file
from conversations.management import accounts, startup
from conversations.refusals import Refused


class Command(BaseCommand):
    help = "Import other programs' logs, or archives, from a JSON or JSONL file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--user", metavar="NAME", required=True)

    def handle(self, *args: Any, file: Path, user: str, **options: Any) -> None:
        startup.migrate()
        try:
            with file.open("rb") as source:
                conversations = import_file(accounts.named(user), source)
        except (OSError, Refused) as error:
            raise CommandError(f"{file}: {error}") from None
        for conversation in conversations:
            self.stdout.write(conversation.get_absolute_url())
