from collections.abc import Container
from datetime import date

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from conversations.models.accounts import is_trusted
from conversations.models.provider import Provider

DEFAULT_PROMPT = (
    "You are a helpful assistant. When a tool can answer better than your memory, call it, and make "
    "independent calls together. If a tool fails, say so and do not invent its result. "
    "Answer in the user's language."
)
# Each with the tool that it needs.
DEFAULT_STARTERS = [
    (_("What's the weather and time in Beijing and Shanghai?"), "get_current_weather"),
    (_("What will the weather be like in Shenzhen for the next 5 days?"), "get_n_day_weather_forecast"),
    (_("What is (1250 * 1.07 ** 10) / 12?"), "calculate"),
    (_("Save a note: take an umbrella on Friday"), "save_note"),
]


class Assistant(models.Model):
    name = models.CharField(_("name"), max_length=100)
    description = models.CharField(_("description"), max_length=300, blank=True)
    greeting = models.CharField(_("greeting"), max_length=200, blank=True)
    provider = models.ForeignKey(
        Provider, models.PROTECT, related_name="assistants", verbose_name=_("provider")
    )
    model = models.CharField(_("model"), max_length=200, blank=True)
    system_prompt = models.TextField(_("system prompt"), blank=True, default=DEFAULT_PROMPT)
    prompt_is_private = models.BooleanField(_("keep the prompt private"), default=False)
    all_tools = models.BooleanField(_("offer all built-in and own tools"), default=True)
    tools = models.JSONField(_("tools"), default=list, blank=True)
    tool_choice = models.CharField(_("tool choice"), max_length=64, default="auto")
    hosted_tools = models.JSONField(_("provider's own tools"), default=list, blank=True)
    options = models.JSONField(_("extra request options"), default=dict, blank=True)
    # Text, because jsonb reorders keys and a model writes properties in the schema's order.
    answer_schema = models.TextField(_("JSON Schema of the answer"), blank=True)
    starters = models.TextField(_("starter prompts"), blank=True)
    is_default = models.BooleanField(_("use for new chats"), default=False)
    is_active = models.BooleanField(_("available to users"), default=True)
    # An assistant is never deleted: the log, the dashboard and the privacy of old prompts refer to it.
    archived_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(archived_at=None), name="assistant_names_differ"
            )
        ]

    def __str__(self) -> str:
        if self.name == "Offline demo":
            return gettext("Offline demo")
        return self.model_id if self.name == "Default" and not self.model else self.name

    @classmethod
    def available(cls) -> list["Assistant"]:
        """The default comes first: the chosen one, else the environment's, else any real model."""
        active = cls.objects.filter(is_active=True, archived_at=None).select_related("provider")
        return sorted(
            (assistant for assistant in active if assistant.provider.is_available),
            key=lambda a: (not a.is_default, a.provider.is_demo, a.provider.kind == "stored", a.pk),
        )

    @classmethod
    def available_to(cls, user: User) -> list["Assistant"]:
        """The offline demo is for trying the site out, so once there is a model only admins keep it."""
        available = cls.available()
        real = [assistant for assistant in available if not assistant.provider.is_demo]
        return available if is_trusted(user) or not real else real

    @classmethod
    def create_built_ins(cls) -> None:
        for kind, name, model in [("demo", "Offline demo", "offline-demo"), ("environment", "Default", "")]:
            provider, created = Provider.objects.get_or_create(kind=kind, defaults={"name": name})
            if created:
                cls.objects.create(name=name, provider=provider, model=model)

    def archive(self) -> None:
        self.archived_at = timezone.now()
        self.is_default = False
        self.save(update_fields=["archived_at", "is_default"])

    @property
    def is_withdrawn(self) -> bool:
        return self.archived_at is not None or not self.is_active

    @property
    def model_id(self) -> str:
        return self.model or settings.OPENAI_MODEL

    @property
    def model_setting(self) -> str:
        """Where an admin changes the model, in the words of a provider's error."""
        return f"the Model field of the assistant “{self.name}”" if self.model else "the setting OPENAI_MODEL"

    @property
    def shutdown_date(self) -> date | None:
        day = self.provider.shutdown_dates.get(self.model_id)
        return date.fromisoformat(day) if day else None

    def starters_for(self, tools: Container[str]) -> list[str]:
        own = [line.strip() for line in self.starters.splitlines() if line.strip()]
        return own or [str(starter) for starter, tool in DEFAULT_STARTERS if tool in tools]
