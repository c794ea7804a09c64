"""One serving process, whether `serve` is that process or has started several."""

import socket
from collections.abc import Callable

from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from conversations import toolbox
from conversations.models import Assistant


def serve(listener: socket.socket, on_ready: Callable[[], None] = lambda: None) -> None:
    # Importing Daphne installs its reactor, which only a serving process needs.
    from chatsite.server.daphne_server import Server

    toolbox.everything()  # users' files may use the ORM as they load, which the event loop forbids
    has_model = any(not assistant.provider.is_demo for assistant in Assistant.available())
    connection.close()
    Server(import_string(settings.ASGI_APPLICATION), listener, on_ready, has_model).run()
