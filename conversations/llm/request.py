"""A model request, in neither wire format."""

import json
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from conversations.llm.plainer_schemas import basic_parameters, loosened, with_parameters

Json = dict[str, Any]
# Takes an endpoint, a path, a body and whether text is flowing yet. Yields the reply's events in batches.
Transport = Callable[["Endpoint", str, Json, Callable[[], bool]], AsyncGenerator[list[Json], None]]
GENERAL_CHOICES = ("auto", "none", "required")
# The one private field that goes back as the start of the message's content, not under its own name.
THOUGHT_IN_CONTENT = "thought_in_content"
# A shorter header is a version or a name, which an error may well need to quote.
MIN_TOKEN_CHARS = 12
# What OpenAI and most other hosted providers take in one request.
USUAL_MAX_TOOLS = 128


class Workaround(StrEnum):
    """A change to a request that a provider has refused."""

    NO_STREAM_OPTIONS = "no_stream_options"
    COMPLETION_TOKENS = "completion_tokens"
    NO_REASONING_EFFORT = "no_reasoning_effort"
    NO_ENCRYPTED_REASONING = "no_encrypted_reasoning"
    NO_REASONING_SUMMARY = "no_reasoning_summary"
    NO_HOSTED_DETAILS = "no_hosted_details"
    NO_EXPIRED_CONTAINERS = "no_expired_containers"
    NO_GRAMMAR_LIMITS = "no_grammar_limits"
    BASIC_SCHEMAS = "basic_schemas"
    PROMPT_AS_USER = "prompt_as_user"
    PAD_REASONING = "pad_reasoning"
    PAD_SIGNATURE = "pad_signature"
    PAD_CONTENT = "pad_content"
    NO_PRIVATE_FIELDS = "no_private_fields"
    NO_IMAGES = "no_images"
    FUNCTIONS_ONLY = "functions_only"
    SCHEMA_IN_PROMPT = "schema_in_prompt"
    UNNAMED_CHOICE = "unnamed_choice"
    NO_CHOICE = "no_choice"


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    api: str
    key: str = field(default="", repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    # HTTP, unless one is given.
    transport: Transport | None = None

    @property
    def secrets(self) -> list[str]:
        tokens = [value.rpartition(" ")[2] for _, value in self.headers]
        return [self.key, *(token for token in tokens if len(token) >= MIN_TOKEN_CHARS)]


@dataclass(slots=True)
class PastCall:
    """A call with its result, so that neither can be sent alone."""

    id: str
    name: str
    arguments: str
    result: str
    custom: bool = False
    private: Json = field(default_factory=dict)
    images: list[str] = field(default_factory=list)

    def as_function(self) -> str:
        return json.dumps({"input": self.arguments}, ensure_ascii=False) if self.custom else self.arguments


@dataclass(slots=True)
class Entry:
    role: str
    content: str
    calls: list[PastCall] = field(default_factory=list)
    private: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    model: str
    history: list[Entry]
    prompt: str = ""
    tools: list[Json] = field(default_factory=list)
    choice: str = "auto"
    options: Json = field(default_factory=dict)
    hosted_tools: list[Json] = field(default_factory=list)
    answer_schema: Json | None = None
    workarounds: frozenset[str] = frozenset()

    @property
    def sent_choice(self) -> str:
        if Workaround.NO_CHOICE in self.workarounds or not self.sent_tools:
            return "auto"
        named = self.choice not in GENERAL_CHOICES
        return "required" if named and Workaround.UNNAMED_CHOICE in self.workarounds else self.choice

    @property
    def sent_tools(self) -> list[Json]:
        if self.choice == "none" and Workaround.NO_CHOICE in self.workarounds:
            return []
        tools = self.tools
        if Workaround.FUNCTIONS_ONLY in self.workarounds:
            tools = [_as_function(tool) if tool["type"] == "custom" else tool for tool in tools]
        if Workaround.NO_GRAMMAR_LIMITS in self.workarounds:
            tools = [with_parameters(loosened, tool) for tool in tools]
        if Workaround.BASIC_SCHEMAS in self.workarounds:
            tools = [with_parameters(basic_parameters, tool) for tool in tools]
        return tools

    @property
    def sent_prompt(self) -> str:
        if self.answer_schema is None or self.sent_schema:
            return self.prompt
        schema = json.dumps(self.answer_schema, ensure_ascii=False)
        return f"{self.prompt}\n\nGive your final answer as JSON alone, fitting this schema: {schema}".strip()

    @property
    def sent_schema(self) -> Json | None:
        if self.answer_schema is None or Workaround.SCHEMA_IN_PROMPT in self.workarounds:
            return None
        is_loosened = Workaround.NO_GRAMMAR_LIMITS in self.workarounds
        schema = loosened(self.answer_schema) if is_loosened else self.answer_schema
        return {"name": "answer", "schema": schema, "strict": False}

    @property
    def custom_names(self) -> set[str]:
        """Only these go back as custom calls: a provider that was sent none may not know the kind."""
        return {tool["name"] for tool in self.sent_tools if tool["type"] == "custom"}

    def private(self, fields: Json) -> Json:
        is_expired = Workaround.NO_EXPIRED_CONTAINERS in self.workarounds and names_a_container(fields)
        return {} if is_expired or Workaround.NO_PRIVATE_FIELDS in self.workarounds else fields


def names_a_container(private: Json) -> bool:
    """A code interpreter's container lasts some minutes. After that, the provider refuses its name."""
    return any(
        "container_id" in item or "container_file_citation" in str(item.get("content"))
        for item in private.get("items", ())
    )


def _as_function(tool: Json) -> Json:
    parameters = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
    return tool | {"type": "function", "parameters": parameters}
