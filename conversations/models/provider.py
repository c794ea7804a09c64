import base64
import json
import re
from datetime import date, timedelta
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from conversations.demo import transport as demo
from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
from conversations.llm.request import Endpoint

OPENAI_URL = "https://api.openai.com/v1"
# Documentation gives whole addresses, and people paste them.
REQUEST_PATH = re.compile(r"/(chat/completions|responses|models)/*(?=\?|\Z)")
CATALOGUE_LIFETIME = timedelta(days=1)


def base_of(url: str) -> str:
    return REQUEST_PATH.sub("", url.rstrip("/"), count=1)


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
    encrypted_headers = models.TextField(blank=True)
    # From the provider's list of models: the ISO date on which each shuts down, where one is announced.
    shutdown_dates = models.JSONField(default=dict, editable=False)
    catalogue_read_at = models.DateTimeField(null=True, editable=False)
    archived_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind"], condition=~models.Q(kind="stored"), name="one_built_in")
        ]

    def __str__(self) -> str:
        built_in = {"demo": _("Offline demo"), "environment": _("From the environment")}
        return str(built_in.get(self.kind, self.name))

    def set_key(self, key: str) -> None:
        self.encrypted_key = _encrypted(key)

    def set_headers(self, headers: dict[str, str]) -> None:
        self.encrypted_headers = _encrypted(json.dumps(headers) if headers else "")

    def headers(self) -> dict[str, str]:
        return dict(json.loads(_decrypted(self.encrypted_headers) or "{}"))

    def remember_catalogue(self, catalogue: dict[str, date | None] | None) -> None:
        """None, for a list that could not be read, keeps the dates and waits a day all the same."""
        if catalogue is not None:
            self.shutdown_dates = {name: day.isoformat() for name, day in catalogue.items() if day}
        self.catalogue_read_at = timezone.now()
        self.save(update_fields=["shutdown_dates", "catalogue_read_at"])

    @property
    def has_stale_catalogue(self) -> bool:
        read_at = self.catalogue_read_at
        return not self.is_demo and (read_at is None or timezone.now() - read_at > CATALOGUE_LIFETIME)

    def archive(self) -> None:
        """The key and the headers are erased. The row stays for its assistants, which the log refers to."""
        for assistant in self.assistants.filter(archived_at=None):
            assistant.archive()
        self.set_key("")
        self.set_headers({})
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
        names_responses = urlsplit(settings.OPENAI_BASE_URL).path.endswith("/responses")
        return "responses" if names_responses or self.host == "api.openai.com" else "chat"

    @property
    def address(self) -> str:
        if self.kind == self.Kind.ENVIRONMENT:
            return base_of(settings.OPENAI_BASE_URL or OPENAI_URL)
        return self.base_url

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    def endpoint(self) -> Endpoint:
        if self.is_demo:
            return Endpoint("", "demo", transport=demo.stream)
        if self.kind == self.Kind.STORED:
            key = _decrypted(self.encrypted_key)
            headers = self.headers()
        elif self.is_available:
            key = settings.OPENAI_API_KEY
            headers = _environment_headers(self.host)
        else:
            raise ProviderError(Cause.KEY, "Neither OPENAI_API_KEY nor OPENAI_BASE_URL is set.")
        if self.host == "api.anthropic.com":  # its list of models is outside its OpenAI-compatible API
            headers = {"x-api-key": key, "anthropic-version": "2023-06-01"} | headers
        return Endpoint(self.address, self.wire_format, key, tuple(headers.items()))


def _environment_headers(host: str) -> dict[str, str]:
    headers = dict(settings.OPENAI_CUSTOM_HEADERS)
    if host.endswith(".openai.com"):
        headers["OpenAI-Organization"] = settings.OPENAI_ORG_ID
        headers["OpenAI-Project"] = settings.OPENAI_PROJECT_ID
    return {name: value for name, value in headers.items() if value}


def _encrypted(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode() if text else ""


def _decrypted(token: str) -> str:
    try:
        return _cipher().decrypt(token).decode() if token else ""
    except InvalidToken:
        raise ProviderError(
            Cause.KEY, "The site's secret key has changed. Enter the API key again."
        ) from None


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("provider keys", "", algorithm="sha256").digest()))
