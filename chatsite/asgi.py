import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.wsgi import get_wsgi_application
from django.urls import path, re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")

views = get_wsgi_application()

from chatsite.server import view_threads  # noqa: E402
from conversations.live.consumer import ConversationConsumer  # noqa: E402
from conversations.runtime import service  # noqa: E402

socket: Any = ConversationConsumer.as_asgi()
routes: list[Any] = [path("c/<uuid:pk>/socket/", socket), re_path("", socket)]
router = ProtocolTypeRouter(
    {"http": view_threads.as_asgi(views), "websocket": CookieMiddleware(URLRouter(routes))}
)


async def application(scope: Any, receive: Any, send: Any) -> None:
    service.start()  # Daphne has no lifespan events; `serve` does not wait for a first request
    await router(scope, receive, send)
