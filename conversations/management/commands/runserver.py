"""Daphne's reloading server. Listing daphne as an app would make every command import Twisted."""

from daphne.management.commands.runserver import Command

__all__ = ["Command"]
