"""Fills in the `${…}` and `~` of a server's entry, as the editors that write such files do."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

VARIABLE = re.compile(r"\$\{(?:(env|input|config|command):)?((?<=:)[\w.-]+|\w+|/)(?::-([^}]*))?\}")
HOME = re.compile(r"\A(--?[\w-]+=)?~(?=[/\\]|\Z)")
EDITOR_FOLDERS = (".vscode", ".cursor")


class Unset(Exception):
    pass


def workspace_of(file: Path) -> Path:
    return file.parent.parent if file.parent.name in EDITOR_FOLDERS else file.parent


@dataclass
class Variables:
    workspace: Path
    # The defaults of VS Code's `inputs`, for which it would ask.
    inputs: dict[str, str]
    # What the entry's own `env` and `envFile` define.
    own: dict[str, str] = field(default_factory=dict)
    # Those that were filled in, since any may be a secret.
    used: dict[str, str] = field(default_factory=dict)

    def expand(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.expand(item) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.expand(item) for item in value]
        if isinstance(value, str):
            return VARIABLE.sub(self._value, HOME.sub(r"\1${userHome}", value))
        return value

    def _value(self, match: re.Match[str]) -> str:
        kind, name, default = match.groups()
        if kind is None and (place := self._places().get(name)):
            return place
        if kind in ("config", "command"):
            raise Unset(f"Only VS Code can fill in {match[0]}. Write its value.")
        if kind == "input":
            default = self.inputs.get(name)
            name = re.sub(r"\W", "_", name).upper()
        sources = (os.environ, self.own) if kind else (self.own, os.environ)
        found = next((source[name] for source in sources if source.get(name)), default)
        if found is None:
            raise Unset(f"The environment variable {name} is not set, and {match[0]} needs it.")
        self.used[name] = found
        return found

    def _places(self) -> dict[str, str]:
        return {
            "workspaceFolder": str(self.workspace),
            "workspaceRoot": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "userHome": str(Path.home()),
            "cwd": str(Path.cwd()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
