"""Reads the MCP files of Claude Desktop, Cursor, VS Code and Cherry Studio."""

import json
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from dotenv import dotenv_values
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from tools.arguments import Json
from tools.mcp.secrets import Secrets
from tools.mcp.variables import EDITOR_FOLDERS, Unset, Variables, workspace_of

JSON_HINT = "JSON needs straight double quotes, a doubled \\ in paths, and no code fence."
# VS Code allows comments and trailing commas. Strings are matched so that they are passed over.
STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*+|/\*.*?\*/', re.DOTALL)
STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*+[}\]])')
# Each program's name for a field, and ours.
FIELDS = {
    **{name: name for name in ("command", "args", "env", "cwd", "url", "headers", "type", "timeout")},
    **dict.fromkeys(("serverUrl", "baseUrl", "httpUrl"), "url"),
    **dict.fromkeys(("transport", "transportType"), "type"),
    **dict.fromkeys(("autoApprove", "alwaysAllow"), "auto_approve"),
    "disabledTools": "disabled_tools",
}
SWITCHES = {"disabled": "true", "isActive": "false", "enabled": "false"}
GENERATED_ID = re.compile(r"[\w-]{21}|[0-9a-f-]{36}")


class ConfigError(Exception):
    pass


class ServerConfig(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = {}
    type: Literal["", "stdio", "http", "sse"] = ""
    timeout: PositiveFloat | None = Field(None, allow_inf_nan=False)
    auto_approve: list[str] = []
    disabled_tools: list[str] = []
    ignored_keys: list[str] = []
    secrets: Secrets = Field(Secrets(), repr=False)

    @field_validator("type", mode="before")
    @classmethod
    def _in_our_words(cls, name: object) -> object:
        if name == "inMemory":
            raise ValueError("this server is a part of Cherry Studio, and cannot run outside it")
        lower = str(name).lower()
        return next((kind for kind in ("http", "sse", "stdio") if kind in lower), "")

    @field_validator("timeout")
    @classmethod
    def _in_seconds(cls, timeout: float) -> float:
        """Some programs count in milliseconds."""
        return timeout / 1000 if timeout >= 5000 and timeout % 500 == 0 else timeout

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if self.command and self.url and self.type:  # the other is left from an earlier choice
            setattr(self, "url" if self.type == "stdio" else "command", "")
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        if " " in self.command and shutil.which(self.command.split()[0]) and "\\" not in self.command:
            self.command, *given = shlex.split(self.command)  # Cursor takes a whole command line
            self.args = given + self.args
        return self


@dataclass
class ConfigFile:
    servers: dict[str, ServerConfig | ConfigError]
    ignored_keys: list[str]


def read(file: Path) -> ConfigFile:
    """A fault in one entry spares the others. A fault in the file raises ConfigError."""
    document = _parsed(file)
    if isinstance(document.get("mcp"), dict):  # VS Code's settings.json
        document = document["mcp"] | {key: value for key, value in document.items() if key != "mcp"}
    section = "mcpServers" if "mcpServers" in document else "servers"
    entries = document.get(section)
    if not isinstance(entries, dict):
        raise ConfigError(f'{file}: expected an object with "mcpServers" or "servers"')
    listed = document["inputs"] if isinstance(document.get("inputs"), list) else []
    inputs = [each for each in listed if isinstance(each, dict) and "default" in each]
    defaults = {str(each.get("id")): str(each["default"]) for each in inputs}
    servers: dict[str, ServerConfig | ConfigError] = {}
    for key, entry in entries.items():
        if not isinstance(entry, dict):
            servers[key] = ConfigError("expected an object")
        elif not any(str(entry.get(name)).lower() == off for name, off in SWITCHES.items()):
            # Cherry Studio files its servers under generated ids.
            name = (
                str(entry.get("name") or key) if GENERATED_ID.fullmatch(key) and "isActive" in entry else key
            )
            name = key if name in servers or name in entries else name
            servers[name] = _server(entry, name, file, Variables(workspace_of(file), defaults))
    return ConfigFile(servers, sorted(document.keys() - {section, "inputs", "$schema"}))


def _parsed(file: Path) -> Json:
    def blanked(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"[^\n]", " ", match[0])

    try:
        data = file.read_bytes()
        text = data.decode(json.detect_encoding(data))
        text = STRING_OR_LAST_COMMA.sub(blanked, STRING_OR_COMMENT.sub(blanked, text))
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ConfigError(f"{file}, {where}: not valid JSON ({error.msg}). {JSON_HINT}") from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"{file}: {error}") from None
    return document if isinstance(document, dict) else {}


def _server(entry: Json, name: str, file: Path, variables: Variables) -> ServerConfig | ConfigError:
    given = {FIELDS[key]: value for key, value in entry.items() if key in FIELDS and value not in ("", None)}
    if file.parent.name in EDITOR_FOLDERS:
        given.setdefault("cwd", "${workspaceFolder}")
    try:
        env = _environment(given.pop("env", {}), entry.get("envFile"), variables)
        config = ServerConfig.model_validate(variables.expand(given) | {"env": env})
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))} {e['msg']}".strip() for e in error.errors())
        return ConfigError("; ".join(problems).replace("Value error, ", ""))
    except (Unset, ConfigError) as error:
        return ConfigError(str(error))
    known = {*FIELDS, *SWITCHES, "envFile", *(["name"] if entry.get("name") == name else [])}
    config.ignored_keys = sorted(entry.keys() - known)
    if "*" in config.auto_approve:  # a tool that the server adds later would run unasked
        config.ignored_keys.append('"*" in autoApprove')
    settings = [*config.env.items(), *config.headers.items()]
    config.secrets = Secrets.find(settings, config.args, config.url, variables.used)
    return config


def _environment(env: object, env_file: object, variables: Variables) -> dict[str, str]:
    """The entry's other fields may then use these too."""
    if not isinstance(env, dict):
        raise ConfigError('"env" must be an object')
    if env_file:
        path = variables.workspace / variables.expand(str(env_file))
        try:
            with path.open(encoding="utf-8-sig") as stream:
                variables.own = {name: value or "" for name, value in dotenv_values(stream=stream).items()}
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"envFile {path} cannot be read: {error}") from None
    for name, value in variables.expand(env).items():
        variables.own[name] = value if isinstance(value, str) else json.dumps(value)
    return variables.own


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise ValueError(f'"{repeated[0]}" appears twice')
    return dict(pairs)
