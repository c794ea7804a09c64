"""docs/configuration.md describes every variable that is read here."""

import zlib
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured

from chatsite import environment as env

PACKAGE_DIR = Path(__file__).resolve().parent
IN_CHECKOUT = (PACKAGE_DIR.parent / "manage.py").exists()
# The wheel carries templates, static files and translations inside this package.
ASSETS_DIR = PACKAGE_DIR.parent if IN_CHECKOUT else PACKAGE_DIR

env.load_file((ASSETS_DIR if IN_CHECKOUT else Path.cwd()) / ".env")
env.keep_loopback_from_proxies()

DATA_DIR = env.writable_folder(
    env.path("TRACECHAT_DATA_DIR")
    or (ASSETS_DIR / "data" if IN_CHECKOUT else platformdirs.user_data_path("tracechat"))
)
PUBLIC_URL = env.origin("TRACECHAT_URL")
REDIS_URL = env.url("REDIS_URL", ("redis", "rediss"))
OPENAI_API_KEY = env.text("OPENAI_API_KEY")
if not (OPENAI_API_KEY.isascii() and OPENAI_API_KEY.isprintable()):
    raise ImproperlyConfigured("OPENAI_API_KEY contains an invalid character. Copy it again.")
OPENAI_BASE_URL = env.url("OPENAI_BASE_URL")
if not OPENAI_BASE_URL:
    env.refuse_misnamed_base_url()
OPENAI_ORG_ID = env.text("OPENAI_ORG_ID")
OPENAI_PROJECT_ID = env.text("OPENAI_PROJECT_ID")
OPENAI_CUSTOM_HEADERS = env.headers("OPENAI_CUSTOM_HEADERS")
OPENAI_MODEL = env.text("OPENAI_MODEL", "gpt-6-luna")
USER_TOOLS = env.path("TRACECHAT_TOOLS")
MCP_CONFIG = env.path("TRACECHAT_MCP_CONFIG")
env.url("TRACECHAT_WEATHER_URL")  # checked here, read by the weather tools
TELEMETRY = env.text("OTEL_TRACES_EXPORTER").lower() != "none" and bool(
    env.text("OTEL_EXPORTER_OTLP_ENDPOINT") or env.text("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
)
_captured = env.text("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT").lower()
TELEMETRY_CONTENT = _captured in ("true", "span_only", "span_and_event")

MAX_MESSAGE_CHARS = env.number("TRACECHAT_MAX_MESSAGE_CHARS", 100_000)
MAX_ROUNDS = env.number("TRACECHAT_MAX_ROUNDS", 20)
MAX_CALLS_PER_ROUND = env.number("TRACECHAT_MAX_CALLS_PER_ROUND", 64)
MAX_PARALLEL_CALLS = env.number("TRACECHAT_MAX_PARALLEL_CALLS", 12)
MAX_REPLY_CHARS = env.number("TRACECHAT_MAX_REPLY_CHARS", 1_000_000)
TOOL_SECONDS = env.number("TRACECHAT_TOOL_SECONDS", 30)
MAX_RESULT_BYTES = env.number("TRACECHAT_MAX_RESULT_BYTES", 10_000_000)
MAX_RESULT_CHARS_TO_MODEL = env.number("TRACECHAT_MAX_RESULT_CHARS_TO_MODEL", 50_000)
PROVIDER_SILENCE_SECONDS = env.number("TRACECHAT_PROVIDER_SILENCE_SECONDS", 120)
PROVIDER_THINKING_SECONDS = env.number("TRACECHAT_PROVIDER_THINKING_SECONDS", 900)
MAX_TURNS_PER_USER = env.number("TRACECHAT_MAX_TURNS_PER_USER", 5)
MAX_MESSAGES_PER_MINUTE = env.number("TRACECHAT_MAX_MESSAGES_PER_MINUTE", 60)
MAX_SOCKETS_PER_USER = env.number("TRACECHAT_MAX_SOCKETS_PER_USER", 50)
MAX_TURNS_PER_PROCESS = env.number("TRACECHAT_MAX_TURNS_PER_PROCESS", 300)
MAX_IMPORT_BYTES = env.number("TRACECHAT_MAX_IMPORT_BYTES", 20_000_000)
# A character of a form field is up to 12 bytes once encoded.
DATA_UPLOAD_MAX_MEMORY_SIZE = max(2_500_000, MAX_MESSAGE_CHARS * 13)

if REDIS_URL and not (env.text("TRACECHAT_SECRET_KEY") and env.text("DATABASE_URL")):
    raise ImproperlyConfigured(
        "REDIS_URL needs DATABASE_URL and TRACECHAT_SECRET_KEY, the same on every host."
    )
SECRET_KEY = env.text("TRACECHAT_SECRET_KEY") or env.generated_key(DATA_DIR / "secret_key")

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).netloc.removesuffix(f":{urlsplit(PUBLIC_URL).port}"))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These two ask for HSTS on subdomains and in browsers' preload lists, which is not ours to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
    AXES_CLIENT_IP_CALLABLE = "chatsite.middleware.address_behind_proxy"
# Cookies ignore ports, so the default names would collide with other Django sites on localhost.
SESSION_COOKIE_NAME = "tracechat_session"
CSRF_COOKIE_NAME = "tracechat_csrf"
CSRF_FAILURE_VIEW = "conversations.web.errors.csrf_failure"

INSTALLED_APPS = [
    "conversations",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "chatsite.middleware.TextCompression",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "chatsite.middleware.page_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "chatsite.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "chatsite.middleware.viewer_time_zone",
    "conversations.web.errors.Refusals",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "chatsite.urls"
ASGI_APPLICATION = "chatsite.asgi.application"
TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "conversations.presenters.filters",
                "conversations.presenters.look",
                "conversations.chat.sidebar",
            ],
        },
    }
]

SQLITE_PRAGMAS = [
    "journal_mode=WAL",
    "synchronous=NORMAL",
    "secure_delete=ON",
    # Each checkpoint waits for the disk while other writes queue, so they are made rarer.
    "wal_autocheckpoint=10000",
    "journal_size_limit=45000000",
]
DATABASES: dict[str, dict[str, Any]] = {}
if env.text("DATABASE_URL"):
    DATABASES["default"] = env.postgresql("DATABASE_URL")
else:
    DATABASES["default"] = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": env.private_database(DATA_DIR / "tracechat.sqlite3"),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "init_command": "; ".join(f"PRAGMA {pragma}" for pragma in SQLITE_PRAGMAS),
            "transaction_mode": "IMMEDIATE",
            "timeout": 5,
        },
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS: dict[str, dict[str, Any]] = {"default": {"BACKEND": "conversations.live.layer.LocalLayer"}}
if REDIS_URL:
    env.require_extra("REDIS_URL", "channels_redis", "cluster")
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL], "prefix": "tracechat"},
    }
if TELEMETRY:
    env.require_extra("OTEL_EXPORTER_OTLP_ENDPOINT", "opentelemetry.sdk", "otel")
    if (env.text("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or env.text("OTEL_EXPORTER_OTLP_PROTOCOL")) == "grpc":
        raise ImproperlyConfigured("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, usually on port 4318.")

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [ASSETS_DIR / "locale"]
TIME_ZONE = "UTC"

STATICFILES_DIRS = [ASSETS_DIR / "static"]
# The address changes with the files, so browsers may keep them for good, and nothing needs collecting.
_static_files = sorted(file for file in STATICFILES_DIRS[0].rglob("*") if file.is_file())
STATIC_URL = f"/static/{zlib.crc32(b''.join(file.read_bytes() for file in _static_files)):x}/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 30 * 24 * 3600

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"brief_refusals": {"()": "chatsite.logs.BriefRefusals"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["brief_refusals"]}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "django.security": {"level": "WARNING"},
    },
}
