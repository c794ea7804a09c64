import base64
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from conversations.llm.errors import Cause, ProviderError
from conversations.llm.request import Endpoint

OPENAI_URL = "https://api.openai.com/v1"


class Provider(models.Model):
    class Api(models.TextChoices):
        CHAT = "chat", "Chat Completions"
        RESPONSES = "responses", "Responses"

    class Kind(models.TextChoices):
        STORED = "stored"
        # Read from OPENAI_* on each use, so that processes with different settings can share a database.
        ENVIRONMENT = "environment"
        DEMO = "demo"

    name = models.CharField(_("name"), max_length=100)
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.STORED)
    base_url = models.CharField(_("base URL"), max_length=500)
    api = models.CharField(_("API"), max_length=12, choices=Api, default=Api.CHAT)
    encrypted_key = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind"], condition=~models.Q(kind="stored"), name="one_built_in")
        ]

    def __str__(self) -> str:
        built_in = {"demo": _("Offline demo"), "environment": _("From the environment")}
        return str(built_in.get(self.kind, self.name))

    def set_key(self, key: str) -> None:
        self.encrypted_key = _cipher().encrypt(key.encode()).decode() if key else ""

    @property
    def is_demo(self) -> bool:
        return self.kind == self.Kind.DEMO

    @property
    def is_available(self) -> bool:
        return self.kind != self.Kind.ENVIRONMENT or bool(settings.OPENAI_API_KEY or settings.OPENAI_BASE_URL)

    @property
    def wire_format(self) -> str:
        if self.kind != self.Kind.ENVIRONMENT:
            return self.api
        return (
            "responses"
            if urlsplit(settings.OPENAI_BASE_URL or OPENAI_URL).hostname == "api.openai.com"
            else "chat"
        )

    def endpoint(self) -> Endpoint:
        if self.is_demo:
            return Endpoint("", "demo")
        if not self.is_available:
            raise ProviderError(Cause.KEY, "Neither OPENAI_API_KEY nor OPENAI_BASE_URL is set.")
        if self.kind == self.Kind.ENVIRONMENT:
            return Endpoint(settings.OPENAI_BASE_URL or OPENAI_URL, self.wire_format, settings.OPENAI_API_KEY)
        try:
            key = _cipher().decrypt(self.encrypted_key).decode() if self.encrypted_key else ""
        except InvalidToken:
            raise ProviderError(
                Cause.KEY, "The site's secret key has changed. Enter the API key again."
            ) from None
        return Endpoint(self.base_url, self.api, key)


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("provider keys", "", algorithm="sha256").digest()))
