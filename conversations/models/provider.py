import base64
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from conversations.demo import transport as demo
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
    archived_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind"], condition=~models.Q(kind="stored"), name="one_built_in")
        ]

    def __str__(self) -> str:
        built_in = {"demo": _("Offline demo"), "environment": _("From the environment")}
        return str(built_in.get(self.kind, self.name))

    def set_key(self, key: str) -> None:
        self.encrypted_key = _cipher().encrypt(key.encode()).decode() if key else ""

    def archive(self) -> None:
        """The key is erased. The row stays for its assistants, which the log refers to."""
        for assistant in self.assistants.filter(archived_at=None):
            assistant.archive()
        self.set_key("")
        self.archived_at = timezone.now()
        self.save()

    @property
    def is_demo(self) -> bool:
        return self.kind == self.Kind.DEMO

    @property
    def wants_sample_data(self) -> bool:
        """Whether its tools should make their data up, so that they need no network."""
        return self.is_demo

    @property
    def is_available(self) -> bool:
        if self.kind == self.Kind.ENVIRONMENT:
            return bool(settings.OPENAI_API_KEY or settings.OPENAI_BASE_URL)
        return self.archived_at is None

    @property
    def wire_format(self) -> str:
        if self.kind != self.Kind.ENVIRONMENT:
            return self.api
        return "responses" if _environment_host() == "api.openai.com" else "chat"

    def endpoint(self) -> Endpoint:
        if self.is_demo:
            return Endpoint("", "demo", transport=demo.stream)
        if self.kind == self.Kind.ENVIRONMENT:
            if not self.is_available:
                raise ProviderError(Cause.KEY, "Neither OPENAI_API_KEY nor OPENAI_BASE_URL is set.")
            address = settings.OPENAI_BASE_URL or OPENAI_URL
            return Endpoint(address, self.wire_format, settings.OPENAI_API_KEY, _environment_headers())
        try:
            key = _cipher().decrypt(self.encrypted_key).decode() if self.encrypted_key else ""
        except InvalidToken:
            raise ProviderError(
                Cause.KEY, "The site's secret key has changed. Enter the API key again."
            ) from None
        return Endpoint(self.base_url, self.api, key)


def _environment_host() -> str:
    return urlsplit(settings.OPENAI_BASE_URL or OPENAI_URL).hostname or ""


def _environment_headers() -> tuple[tuple[str, str], ...]:
    headers = dict(settings.OPENAI_CUSTOM_HEADERS)
    if _environment_host().endswith(".openai.com"):
        headers["OpenAI-Organization"] = settings.OPENAI_ORG_ID
        headers["OpenAI-Project"] = settings.OPENAI_PROJECT_ID
    return tuple((name, value) for name, value in headers.items() if value)


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("provider keys", "", algorithm="sha256").digest()))
