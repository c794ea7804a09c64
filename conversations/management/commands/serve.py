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

from chatsite.server import process
from chatsite.server.supervisor import supervise
from conversations.accounts import setup
from conversations.management import startup
from conversations.playground.runs import close_abandoned_runs

LOOPBACK = ("127.0.0.1", "localhost", "::1")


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
        listener = _listen(host, port)
        startup.migrate()
        setup.adopt_demo_data()
        close_abandoned_runs()
        if host not in LOOPBACK and not settings.PUBLIC_URL:
            self.stderr.write(
                "Only localhost is served until TRACECHAT_URL names the address that others will use."
            )
        site = settings.PUBLIC_URL or _local_address(listener)
        link = setup.link(site)
        if workers == 1:
            process.serve(listener, on_ready=lambda: self._announce(site, link))
        else:
            connection.close()
            self._announce(site, link)
            supervise(listener, workers)

    def _announce(self, site: str, setup_link: str | None) -> None:
        self.stdout.write(f"Tracechat is at {site}/")
        if setup_link:
            self.stdout.write(f"Create the admin account with this one-time link:\n\n    {setup_link}\n")
            if _can_open_a_browser():
                threading.Thread(target=webbrowser.open, args=[setup_link], daemon=True).start()
        self.stdout.flush()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else error
        raise CommandError(f"Cannot listen on {host}:{port} ({reason}). Try another --port.") from None


def _local_address(listener: socket.socket) -> str:
    host = "[::1]" if listener.family == socket.AF_INET6 else "127.0.0.1"
    return f"http://{host}:{listener.getsockname()[1]}"


def _can_open_a_browser() -> bool:
    """With no display, a text browser would take over the terminal. `runserver` would open one per edit."""
    has_display = sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    return has_display and sys.stdout.isatty() and not settings.DEBUG
