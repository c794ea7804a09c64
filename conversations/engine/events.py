from collections.abc import Callable
from enum import Enum, auto

from conversations.models import Trace


class Event(Enum):
    """What happened to a turn. The trace that comes with it says how things now stand."""

    CLAIMED = auto()
    STREAMED = auto()  # the open round's draft grew
    CHANGED = auto()  # rows were committed, or a tool reported progress
    WATCHED = auto()  # a page has joined, and needs the whole turn
    RELEASED = auto()  # this process is done with the turn, finished or not


Listener = Callable[[Event, Trace], None]
