"""A limit on how fast one person can start answers. Each process counts for itself."""

import threading
import time
from collections import defaultdict, deque

from django.conf import settings
from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations.refusals import Refused

_lock = threading.Lock()
_sent_at: defaultdict[int, deque[float]] = defaultdict(deque)


def count_message(user: User) -> None:
    now = time.monotonic()
    limit = settings.MAX_MESSAGES_PER_MINUTE
    with _lock:
        recent = _sent_at[user.pk]
        while recent and now - recent[0] > 60:
            recent.popleft()
        if len(recent) >= limit:
            message = _(
                "You have sent %(limit)d messages in a minute, which is the limit "
                "(TRACECHAT_MAX_MESSAGES_PER_MINUTE). Wait a moment."
            )
            raise Refused(message % {"limit": limit})
        recent.append(now)
