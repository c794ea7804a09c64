import io
import json
import os
import sys
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from conversations.management import reports


def main() -> None:
    is_developing = sys.argv[1:2] == ["runserver"]
    os.environ["DJANGO_SETTINGS_MODULE"] = (
        "chatsite.development_settings" if is_developing else "chatsite.settings"
    )
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe may default to an encoding without Chinese
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # Django would put off a bad setting's error until it could come with a traceback.
        import_module("chatsite.settings")
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        _fail(str(error))
    except OperationalError as error:
        _fail(f"The database cannot be used: {str(error).splitlines()[0]}")


def _fail(message: str) -> None:
    if sys.argv[1:2] == ["ask"] and "--json" in sys.argv:
        print(json.dumps(reports.report("failed", message)))
    sys.exit(f"Error: {message}")
