import os
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.core.management.commands import runserver
from django.utils import autoreload

from conversations.management.commands.serve import LOOPBACK


class Command(runserver.Command):
    help = "Like `serve`, for development: it restarts on a change, and shows tracebacks."
    addr: str
    port: str

    def run(self, **options: Any) -> None:
        if self.addr not in LOOPBACK:
            raise CommandError(
                "runserver shows tracebacks to anyone, so it listens on localhost only. Use `serve`."
            )
        super().run(**options)

    def inner_run(self, *args: Any, **options: Any) -> None:
        autoreload.raise_last_exception()
        self.check()
        try:
            call_command("serve", host=self.addr, port=int(self.port))
        except (CommandError, ImproperlyConfigured) as error:
            self.stderr.write(f"Error: {error}")
            os._exit(1)  # this is the reloader's thread, whose own exit would leave the process waiting
