"""Reads the `mcpServers` file that Claude Desktop and Cursor use."""

import json
import os
import re
from pathlib import Path
from typing import Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from tools.mcp.secrets import Secrets

JSON_HINT = "JSON allows no comments, trailing commas or code fences."
VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class ConfigError(Exception):
    pass


class ServerConfig(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl"))
    headers: dict[str, str] = {}
    type: str = ""
    timeout: PositiveFloat | None = Field(None, allow_inf_nan=False)
    auto_approve: list[str] = Field([], validation_alias=AliasChoices("autoApprove", "alwaysAllow"))
    secrets: Secrets = Field(Secrets(), repr=False)

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        if self.type == "sse":
            raise ValueError("the SSE transport is not supported; use the server's streamable HTTP address")
        return self


def read(file: Path) -> dict[str, ServerConfig | ConfigError]:
    """A fault in one entry spares the others. A fault in the file raises ConfigError."""
    try:
        document = json.loads(file.read_bytes(), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{file}, {where}: not valid JSON ({error.msg}). {JSON_HINT}") from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"{file}: {error}") from None
    servers = document.get("mcpServers") if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise ConfigError(f'{file}: expected an object with "mcpServers"')
    enabled = {
        name: e for name, e in servers.items() if not (isinstance(e, dict) and e.get("disabled") is True)
    }
    return {name: _server(entry) for name, entry in enabled.items()}


def _server(entry: object) -> ServerConfig | ConfigError:
    variables: dict[str, str] = {}
    try:
        config = ServerConfig.model_validate(_expand(entry, variables))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))} {e['msg']}".strip() for e in error.errors())
        return ConfigError("; ".join(problems))
    except KeyError as error:
        return ConfigError(f"The environment variable {error.args[0]} is not set.")
    settings = [*config.env.items(), *config.headers.items()]
    config.secrets = Secrets.find(settings, config.args, config.url, variables)
    return config


def _expand(value: Any, used: dict[str, str]) -> Any:
    """Fills in variables, and notes each in `used`."""

    def substitute(match: re.Match[str]) -> str:
        found = os.environ.get(match[1]) or match[2]
        if found is None:
            raise KeyError(match[1])
        used[match[1]] = found
        return found

    if isinstance(value, dict):
        return {key: _expand(item, used) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_expand(item, used) for item in value]
    return VARIABLE.sub(substitute, value) if isinstance(value, str) else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise ValueError(f'"{repeated[0]}" appears twice')
    return dict(pairs)
