import importlib.machinery
import importlib.util
import sys
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType

from tools.definition import Tool

# Users' files load under a private package, so that a tools.py or json.py shadows nothing.
USER_PACKAGE = "_tracechat_user_tools"


@dataclass
class Registry:
    tools: dict[str, Tool] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add_module(self, module: ModuleType, source: str) -> None:
        """A tool replaces an earlier one of its name, so users can override the built-in ones."""
        for value in list(vars(module).values()):
            found = getattr(value, "__dict__", {}).get("tool")
            if isinstance(found, Tool):
                self.tools[found.name] = replace(found, source=source)

    def add_path(self, path: Path) -> None:
        if not path.exists():
            self.problems.append(f"{path}: no such file or folder")
            return
        folder, files = (path, sorted(path.glob("[!_.]*.py"))) if path.is_dir() else (path.parent, [path])
        package = importlib.machinery.ModuleSpec(USER_PACKAGE, None, is_package=True)
        package.submodule_search_locations = [str(folder)]
        sys.modules[USER_PACKAGE] = importlib.util.module_from_spec(package)
        for file in files:
            self._add_file(file)

    def _add_file(self, file: Path) -> None:
        own = Registry()
        try:
            own.add_module(_load(file), file.name)
        except (Exception, SystemExit) as error:
            self.problems.append(f"{file}, line {_line_of(error, file)}: {type(error).__name__}: {error}")
        for name, found in own.tools.items():
            earlier = self.tools.get(name)
            if earlier and earlier.function.__module__.startswith(USER_PACKAGE):
                if earlier.function.__code__ != found.function.__code__:
                    self.problems.append(f"{file}: the tool {name} is already defined in {earlier.source}")
            else:
                self.tools[name] = found


def _load(file: Path) -> ModuleType:
    loader = importlib.machinery.SourceFileLoader(f"{USER_PACKAGE}.{file.stem}", str(file))
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=str(file))
    spec.has_location = True
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _line_of(error: BaseException, file: Path) -> int:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
    return (lines[-1] if lines else getattr(error, "lineno", None)) or 1
