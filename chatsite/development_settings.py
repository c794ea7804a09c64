"""What `runserver` changes."""

from chatsite.settings import *  # noqa: F403
from chatsite.settings import TEMPLATES

DEBUG = True
# Static files are read from disk at each request, and browsers ask again each time.
STATIC_URL = "/static/"
WHITENOISE_AUTOREFRESH = True
WHITENOISE_MAX_AGE = 0
# Templates are not cached, because the reloader takes a second or two to notice an edit.
TEMPLATES[0]["APP_DIRS"] = False
TEMPLATES[0]["OPTIONS"]["loaders"] = [
    "django.template.loaders.filesystem.Loader",
    "django.template.loaders.app_directories.Loader",
]
