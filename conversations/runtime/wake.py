"""How an action reaches the worker and the open pages, once its transaction has committed.

These calls only save time. If one is lost, or no server runs in this process, workers find the change in
the database, and pages catch up by themselves.
"""

import contextvars
from collections.abc import Callable
from typing import TYPE_CHECKING

from django.db import transaction

from conversations.models import Conversation, Trace, Turn
from conversations.runtime.orders import Order

if TYPE_CHECKING:  # a command has no use for the service, and would pay for importing it
    from conversations.runtime.service import Service

service: "Service | None" = None


def start_turn(turn: Turn, accepted: Trace | None = None) -> None:
    """`accepted` is a copy of a new turn's rows, since reading them back would cost 6% of its CPU."""
    _after_commit(lambda service: service.worker.start(turn.pk, accepted))


def stop_turn(turn: Turn) -> None:
    _after_commit(lambda service: service.send_order(Order.STOP, turn.pk))


def announce_decision(turn: Turn) -> None:
    _after_commit(lambda service: service.send_order(Order.READ_DECISIONS, turn.pk))


def redraw_turn(turn: Turn) -> None:
    """For a page that has just joined a running turn."""
    _after_commit(lambda service: service.send_order(Order.REDRAW, turn.pk))


def refresh_pages(conversation: Conversation) -> None:
    _after_commit(lambda service: service.outbox.refresh_pages(conversation.owner_id, conversation.pk))


def recheck_sockets(user: int) -> None:
    _after_commit(lambda service: service.outbox.recheck_sockets(user))


def _after_commit(work: Callable[["Service"], None]) -> None:
    def hand_to_loop() -> None:
        if service:
            service.loop.call_soon_threadsafe(work, service, context=contextvars.Context())

    transaction.on_commit(hand_to_loop)
