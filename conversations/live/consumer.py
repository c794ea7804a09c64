"""The socket carries frames out, and takes nothing in."""

import asyncio
import time
import uuid
from collections import Counter
from contextlib import suppress
from importlib import import_module
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import get_channel_layer
from django.conf import settings
from django.contrib import auth
from django.db.models import Q
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host

from conversations.engine import database
from conversations.live.outbox import conversation_group, user_group
from conversations.models import Conversation

RECHECK_SECONDS = 5
# At four bytes each at most, this is under Daphne's limit of 1 MiB a message.
PIECE_CHARS = 200_000
SIGNED_OUT = 4401
TOO_MANY = 4429
TRY_LATER = 4503

_sockets_of: Counter[int] = Counter()


class ConversationConsumer(AsyncWebsocketConsumer):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """The stock dispatch starts a task and visits the shared database thread for every message."""
        self.scope = scope
        self.base_send = send
        await receive()
        pk = scope["url_route"]["kwargs"].get("pk")
        user = None
        with suppress(*database.UNAVAILABLE):
            user = await self._user(pk) if pk and _is_same_origin(dict(scope["headers"])) else None
        if user is None:
            await self.close()
            return
        if _sockets_of[user] >= settings.MAX_SOCKETS_PER_USER:
            await self.accept()  # a page learns nothing from a refused handshake
            await self.close(TOO_MANY)
            return
        _sockets_of[user] += 1
        relay = asyncio.create_task(self._relay(conversation_group(user, pk), user_group(user)))
        try:
            while (await receive())["type"] != "websocket.disconnect":
                pass
        finally:
            _sockets_of[user] -= 1
            relay.cancel()

    async def _relay(self, *groups: str) -> None:
        layer: Any = get_channel_layer()
        channel = ""
        try:
            channel = await layer.new_channel()
            for group in groups:
                await layer.group_add(group, channel)
            await self.accept()
            while await self._forward(await layer.receive(channel)):
                pass
            await self.close(SIGNED_OUT)
        except Exception:  # the database or Redis is away: the page reconnects, and polls meanwhile
            await self.close(TRY_LATER)
        finally:
            for group in groups:
                with suppress(Exception):
                    await layer.group_discard(group, channel)
            with suppress(Exception):  # a cancelled receive is how a layer learns to drop a channel
                while channel:
                    await asyncio.wait_for(layer.receive(channel), 0.001)

    async def _forward(self, message: dict[str, Any]) -> bool:
        if message["type"] == "recheck":
            await asyncio.sleep(0.1)  # Django announces a sign-out just before it deletes the session
            self.checked_at = 0.0
        if time.monotonic() - self.checked_at > RECHECK_SECONDS and await self._user() is None:
            return False
        text = message.get("text", "")
        for start in range(0, len(text), PIECE_CHARS):
            await self.send(text[start : start + PIECE_CHARS])
        return True

    async def _user(self, conversation: uuid.UUID | None = None) -> int | None:
        self.checked_at = time.monotonic()
        session_key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        return await database.run(_permitted_user, session_key, conversation)


def _permitted_user(session_key: str | None, conversation: uuid.UUID | None) -> int | None:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    user = auth.get_user(request)
    if user.pk is None:
        return None
    closed = ~Q(owner=user.pk) | Q(deleted_at__isnull=False)
    return None if conversation and Conversation.objects.filter(closed, pk=conversation).exists() else user.pk


def _is_same_origin(headers: dict[bytes, bytes]) -> bool:
    """The port counts too: another app on this host is another site."""
    origin, host = (headers.get(name, b"").decode("latin1") for name in (b"origin", b"host"))
    if origin and origin == settings.PUBLIC_URL:
        return True
    allowed = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return allowed and origin in (f"http://{host}", f"https://{host}")
