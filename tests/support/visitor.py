"""A signed-in client of a real server, without a browser."""

import json
import uuid

import httpx2
from django.conf import settings
from django.test import Client
from websockets.sync.client import connect

from conversations.models import Turn

CSRF = "x" * 32


def session_of(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client.cookies[settings.SESSION_COOKIE_NAME].value


class Visitor:
    def __init__(self, server, user=None):
        self.server = server
        self.conversation = uuid.uuid4()
        self.cookie = f"{settings.CSRF_COOKIE_NAME}={CSRF}; {settings.SESSION_COOKIE_NAME}={session_of(user) if user else ''}"
        headers = {"Cookie": self.cookie, "X-CSRFToken": CSRF, "HX-Request": "true"}
        self.http = httpx2.Client(base_url=server.url, headers=headers, timeout=30, verify=False)

    def post(self, path, **data):
        return self.http.post(path, data=data)

    def send(self, assistant, text="Hello"):
        response = self.post(
            f"/c/{self.conversation}/send/", text=text, assistant=assistant.pk, key=uuid.uuid4().hex
        )
        assert response.status_code == 200, response.text
        return Turn.objects.get(pk=response.headers["X-Turn"])

    def socket(self, conversation=None, origin=None, **options):
        url = f"{self.server.url.replace('http', 'ws')}/c/{conversation or self.conversation}/socket/"
        return connect(
            url, origin=origin or self.server.url, additional_headers={"Cookie": self.cookie}, **options
        )


def frames_until(socket, text):
    frames = []
    line = ""
    while True:
        line += socket.recv(20)
        if line.endswith("\n"):
            frames.append(json.loads(line))
            if text in line.replace('\\"', '"'):
                return frames
            line = ""


def status_of(turn):
    turn.refresh_from_db()
    return turn.status
