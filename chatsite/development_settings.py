"""What `runserver` changes."""

from chatsite.settings import *  # noqa: F403

DEBUG = True
# Static files are read from disk at each request, and browsers ask again each time.
STATIC_URL = "/static/"
WHITENOISE_AUTOREFRESH = True
WHITENOISE_MAX_AGE = 0
