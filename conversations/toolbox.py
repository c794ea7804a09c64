"""This site's tools, and who is offered which."""

import logging
from functools import cache

from django.conf import settings
from django.contrib.auth.models import User

from conversations import notes
from conversations.models import Assistant
from tools.builtin import calculator, clock, weather
from tools.definition import Tool
from tools.mcp.hub import Hub
from tools.registry import Registry

# Brackets are not allowed in usernames, so nobody can be given this one.
ASK_ACCOUNT = "(ask)"
logger = logging.getLogger(__name__)


@cache
def registry() -> Registry:
    found = Registry()
    for module in (weather, clock, calculator, notes):
        found.add_module(module, source="built-in")
    if settings.USER_TOOLS:
        found.add_path(settings.USER_TOOLS)
    for problem in found.problems:
        logger.error("%s", problem)
    return found


@cache
def hub() -> Hub:
    return Hub(settings.MCP_CONFIG, taken_names=set(registry().tools))


def everything() -> dict[str, Tool]:
    return registry().tools | hub().tools


def offered(assistant: Assistant, user: User) -> dict[str, Tool]:
    trusted = user.is_staff or user.username == ASK_ACCOUNT
    return {
        name: tool
        for name, tool in everything().items()
        if name in assistant.tools or (assistant.all_tools and (trusted or not tool.restricted))
    }
