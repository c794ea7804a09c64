"""The real settings, in an empty data folder and with nothing of the developer's own environment."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

CLEARED = (
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "OPENAI_MODEL",
    "OPENAI_API_BASE",
    "TRACECHAT_MCP_CONFIG",
    "TRACECHAT_URL",
    "REDIS_URL",
)
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
os.environ |= dict.fromkeys(
    [*CLEARED, "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], ""
)
os.environ |= {
    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
    "TRACECHAT_DATA_DIR": tempfile.mkdtemp(prefix="tracechat-test-"),
    "TRACECHAT_SECRET_KEY": "a key for tests only, long and varied enough to pass the deployment checks",
    "TRACECHAT_TOOLS": str(Path(__file__).parent / "support/sample_tools.py"),
    # Or each server and command that a test starts would compile the project again.
    "PYTHONDONTWRITEBYTECODE": "",
    "TRACECHAT_WEATHER_URL": "http://127.0.0.1:9",
}
atexit.register(shutil.rmtree, os.environ["TRACECHAT_DATA_DIR"], ignore_errors=True)

from chatsite.settings import *  # noqa: E402, F403
from chatsite.settings import DATABASES  # noqa: E402

# A file, which the engine's threads and the servers that tests start can open too.
if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}
PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",
]
