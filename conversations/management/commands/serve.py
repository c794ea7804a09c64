import os
import socket
import sys
import threading
import webbrowser
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from chatsite.server.process import serve
from chatsite.server.supervisor import supervise
from conversations.accounts import setup
from conversations.management import startup
from conversations.playground.runs import close_abandoned_runs


class Command(BaseCommand):
    help = "Migrate the database and serve the site."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, help="processes; more than one needs REDIS_URL")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be 1 or more.")
        if workers > 1 and not settings.REDIS_URL:
            raise CommandError(
                "Several workers need REDIS_URL and DATABASE_URL, to hear of each other's turns."
            )
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, backlog=2048)
        except (OSError, OverflowError) as error:
            reason = os.strerror(number) if (number := getattr(error, "errno", 0) or 0) > 0 else error
            raise CommandError(f"Cannot listen on {host}:{port} ({reason}). Try another --port.") from None
        startup.migrate()
        setup.adopt_demo_data()
        close_abandoned_runs()
        site = (
            settings.PUBLIC_URL
            or f"http://{'[::1]' if ':' in host else '127.0.0.1'}:{listener.getsockname()[1]}"
        )
        if host not in ("127.0.0.1", "localhost", "::1") and not settings.PUBLIC_URL:
            self.stderr.write(
                "Only localhost is served until TRACECHAT_URL names the address that others will use."
            )
        link = setup.link(site)
        if workers == 1:
            serve(listener, lambda: self._announce(site, link))
        else:
            connection.close()
            self._announce(site, link)
            supervise(listener, workers)

    def _announce(self, site: str, setup_link: str | None) -> None:
        self.stdout.write(f"Tracechat is at {site}/")
        if setup_link:
            self.stdout.write(f"Create the admin account with this one-time link:\n\n    {setup_link}\n")
            # Without a display, a text browser would take over the terminal.
            has_desktop = (
                sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
            )
            if sys.stdout.isatty() and (has_desktop or os.environ.get("BROWSER")):
                threading.Thread(target=webbrowser.open, args=[setup_link], daemon=True).start()
        self.stdout.flush()
