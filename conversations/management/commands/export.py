import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from conversations.management import startup
from conversations.review import exports
from conversations.review.filters import LogFilter


class Command(BaseCommand):
    help = "Write the tool-call log, or whole conversations, to a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=exports.FORMATS)
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--filter", default="", help="the console's address or query: 'status=failed&when=week'"
        )
        parser.add_argument("--time-zone", default="UTC")

    def handle(self, *args: Any, kind: str, file: Path, time_zone: str, **options: Any) -> None:
        query = _query(options["filter"])
        if unknown := query.keys() - {*LogFilter.base_fields, "call"}:
            raise CommandError(
                f"No such filter: {', '.join(unknown)}. There are: {', '.join(LogFilter.base_fields)}."
            )
        try:
            zone = ZoneInfo(time_zone)
        except (ValueError, OSError, ZoneInfoNotFoundError):
            raise CommandError(f"No such time zone: {time_zone!r}. Try one like Asia/Shanghai.") from None
        startup.migrate()
        try:
            with timezone.override(zone):
                self._write(LogFilter(query), kind, file)
        except OSError as error:
            raise CommandError(error) from None

    def _write(self, log: LogFilter, kind: str, file: Path) -> None:
        if log.errors:
            raise CommandError("; ".join(f"{name}: {errors[0]}" for name, errors in log.errors.items()))
        total = exports.count(log, kind)
        reported = time.monotonic()
        if not file.exists():
            file.touch(mode=0o600)  # it holds what the database does
        with file.open("w", encoding="utf-8", newline="") as out:
            for done, line in enumerate(exports.lines(log, kind)):
                out.write(line)
                if time.monotonic() - reported > 1:
                    reported = time.monotonic()
                    print(f"{done:,} of {total:,}", file=sys.stderr)
        self.stdout.write(
            f"Wrote {total:,} {'conversations' if kind == 'conversations' else 'calls'} to {file}."
        )


def _query(text: str) -> dict[str, str]:
    """An address means what it does in the console. A bare query covers all time by default."""
    if text.startswith(("http://", "https://", "/", "?")):
        return dict(parse_qsl(urlsplit(text).query, keep_blank_values=True))
    return {"when": "all"} | dict(parse_qsl(text, keep_blank_values=True))
