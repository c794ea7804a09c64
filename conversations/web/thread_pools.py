"""Marks the views that must not share the threads of ordinary pages."""

from collections.abc import Callable
from typing import TypeVar

View = TypeVar("View", bound=Callable[..., object])


def waiting(view: View) -> View:
    """For a view that waits on a provider, a tool or a slow reader."""
    vars(view)["thread_pool"] = "waiting"
    return view


def computing(view: View) -> View:
    """For a view that may compute for seconds."""
    vars(view)["thread_pool"] = "computing"
    return view


def urgent(view: View) -> View:
    """For a view that must answer however many pages are waiting to be drawn."""
    vars(view)["thread_pool"] = "urgent"
    return view


def thread_pool_of(view: Callable[..., object]) -> str:
    return str(getattr(view, "thread_pool", "quick"))
