"""Reads settings from the environment. A bad one raises ImproperlyConfigured with one clear line."""

import io
import os
import re
import secrets
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from dotenv import load_dotenv
from dotenv.parser import parse_stream
from filelock import FileLock

# What other programs call OPENAI_BASE_URL: OPENAI_API_BASE, OPENAI_API_HOST, OPENAI_ENDPOINT and the like.
BASE_URL_LOOKALIKE = re.compile(
    r"OPEN_?AI_(API_?)?(BASE|(BASE_?|PROXY_)?UR[LI]S?|BASE_PATH|HOST|ENDPOINT)", re.I
)


def load_file(file: Path) -> None:
    if not file.is_file():
        return
    try:
        content = file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(f"{file} cannot be read as UTF-8 text: {error}") from None
    for line in parse_stream(io.StringIO(content)):
        if line.error or (line.key and (line.value is None or not re.fullmatch(r"[\w.-]+", line.key, re.A))):
            blank_lines = re.split(r"\S", line.original.string)[0].count("\n")
            raise ImproperlyConfigured(
                f"{file}, line {line.original.line + blank_lines}: expected NAME=value, saved as UTF-8."
            )
    try:
        load_dotenv(stream=io.StringIO(content))
    except ValueError as error:
        raise ImproperlyConfigured(
            f"{file} holds a NUL, or text that needs a UTF-8 locale: {error}"
        ) from None


def text(name: str, default: str = "") -> str:
    value = os.environ.get(name, "").strip()
    if value.startswith(("“", "‘", "”")):
        raise ImproperlyConfigured(f"{name} is in curly quotes. Use straight ones, or none.")
    return value or default


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def path(name: str) -> Path | None:
    return Path(text(name)).expanduser().resolve() if text(name) else None


def url(name: str, schemes: tuple[str, ...] = ("https", "http")) -> str:
    value = text(name)
    try:
        parts = urlsplit(value)
        valid = parts.scheme in schemes and parts.hostname and parts.port != 0 and not re.search(r"\s", value)
    except ValueError:
        valid = False
    if value and not valid:
        raise ImproperlyConfigured(f"{name} must be an address that starts with {schemes[0]}://.")
    return value.rstrip("/")


def refuse_misnamed_base_url() -> None:
    """Ignoring it would send another provider's key, and every chat, to OpenAI."""
    names = [name for name in os.environ if BASE_URL_LOOKALIKE.fullmatch(name)]
    if text("OPENAI_API_KEY") and not text("AZURE_OPENAI_API_KEY"):
        names.append("AZURE_OPENAI_ENDPOINT")
    for name in names:
        if text(name):
            raise ImproperlyConfigured(
                f"{name} is set, but Tracechat reads the provider's address from OPENAI_BASE_URL. Set that."
            )


def keep_loopback_from_proxies() -> None:
    """For the clients that are not ours: the telemetry exporter's, and those in users' tools."""
    names = {name.lower() for name, value in os.environ.items() if value}
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if names & {"http_proxy", "https_proxy", "all_proxy"} and exempt != "*":
        os.environ |= dict.fromkeys(["no_proxy", "NO_PROXY"], f"{exempt},localhost,127.0.0.1".lstrip(","))


def headers(name: str) -> dict[str, str]:
    """One `Name: value` a line, as the openai SDK reads them."""
    pairs = (line.split(":", 1) for line in text(name).splitlines() if ":" in line)
    return {header.strip(): value.strip() for header, value in pairs}


def origin(name: str) -> str:
    """As a browser writes it: lower case, without a default port."""
    parts = urlsplit(url(name).lower())
    if parts.path or parts.query or parts.username:
        raise ImproperlyConfigured(f"{name} must be a scheme and a host, without a path.")
    return parts.geturl().removesuffix(":443" if parts.scheme == "https" else ":80")


def writable_folder(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} is not writable ({error.strerror}). Set TRACECHAT_DATA_DIR."
        ) from None
    return folder


def private_database(file: Path) -> Path:
    """SQLite would create it readable by all. It gives its side files the same permissions."""
    if not file.exists():
        file.touch(mode=0o600)
    for each in file.parent.glob(f"{file.name}*"):
        with suppress(FileNotFoundError, PermissionError):  # a side file has gone, or another user owns it
            if each.stat().st_mode & 0o077:
                each.chmod(0o600)
    return file


def generated_key(file: Path) -> str:
    with FileLock(file.with_name("start.lock")):
        if not file.exists() or not file.stat().st_size:
            file.touch(mode=0o600)
            file.write_text(secrets.token_urlsafe(48))
        return file.read_text().strip()


def require_extra(setting: str, module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ImproperlyConfigured(f"{setting} needs the {extra} extra: pip install '.[{extra}]'")


def postgresql(name: str) -> dict[str, Any]:
    if not text(name).startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(f"{name} must be an address that starts with postgres://.")
    require_extra(name, "psycopg", "cluster")
    try:
        config = dict(dj_database_url.parse(text(name), conn_max_age=None, conn_health_checks=True))
    except ValueError:
        raise ImproperlyConfigured(f"{name} is malformed. Percent-encode symbols in the password.") from None
    options: Any = config.get("OPTIONS", {})
    # Without these, a server that vanishes would hold threads for many minutes.
    defaults = {"connect_timeout": 5, "tcp_user_timeout": 10_000}
    options.pop("pgbouncer", None)  # hosts put Prisma's flag in their pooled addresses
    # Behind a pooler, nothing may outlive a transaction: no cursor, and no setting.
    return config | {"OPTIONS": defaults | options, "DISABLE_SERVER_SIDE_CURSORS": True}
