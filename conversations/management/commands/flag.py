from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.template.defaultfilters import pluralize
from tqdm import tqdm

from conversations.management import startup
from conversations.marking import stored
from conversations.marking.walk import Marker
from conversations.models import Turn


class Command(BaseCommand):
    help = "Mark and flag what was stored before there were flags. It resumes where it stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--again", action="store_true", help="also those that have been marked already")

    def handle(self, *args: Any, again: bool, **options: Any) -> None:
        startup.migrate()
        sizes = stored.turn_counts(Turn.objects.all() if again else stored.unmarked_turns())
        with tqdm(total=sum(sizes.values()), unit=" turns", disable=not sizes) as progress:
            try:
                for batch in stored.batches(sizes):
                    stored.mark(batch, Marker())
                    progress.update(sum(sizes[pk] for pk in batch))
            except KeyboardInterrupt:
                raise CommandError("Stopped. Run it again to go on from here.") from None
        self.stdout.write(f"Went through {len(sizes):,} conversation{pluralize(len(sizes))}.")
