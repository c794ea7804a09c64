"""This site's tools, and who is offered which."""

import logging
from functools import cache

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connections

from conversations import notes
from conversations.models import Assistant, SiteSettings
from conversations.models.accounts import is_trusted
from tools import Context
from tools.builtin import calculator, clock, weather
from tools.definition import BUILT_IN, Tool
from tools.execution import Executor
from tools.mcp.hub import Hub
from tools.registry import Registry

logger = logging.getLogger(__name__)


@cache
def registry() -> Registry:
    found = Registry()
    for module in (weather, clock, calculator, notes):
        found.add_module(module, source=BUILT_IN)
    if settings.USER_TOOLS:
        found.add_path(settings.USER_TOOLS)
    for problem in found.problems:
        logger.error("%s", problem)
    return found


@cache
def hub() -> Hub:
    return Hub(settings.MCP_CONFIG, taken_names=set(registry().tools))


def executor() -> Executor:
    return Executor(settings.TOOL_SECONDS, after_thread=connections.close_all)


def context(user: User, assistant: Assistant | None) -> Context:
    return Context(user, sample_data=assistant is not None and assistant.provider.wants_sample_data)


def everything() -> dict[str, Tool]:
    return registry().tools | hub().tools


def offered(assistant: Assistant, user: User) -> dict[str, Tool]:
    return {name: tool for name, tool in everything().items() if _is_offered(tool, assistant, user)}


def for_a_new_message(assistant: Assistant, user: User) -> dict[str, Tool]:
    """Without the built-in tools, if the site hides them. The offline demo has nothing else."""
    tools = offered(assistant, user)
    if assistant.provider.is_demo or SiteSettings.load().built_in_tools:
        return tools
    return {name: tool for name, tool in tools.items() if tool.source != BUILT_IN or name in assistant.tools}


def covered_by_all_tools() -> list[str]:
    """Those that an assistant with "all tools" offers to everyone."""
    has_built_ins = SiteSettings.load().built_in_tools
    return [name for name, tool in registry().tools.items() if has_built_ins or tool.source != BUILT_IN]


def _is_offered(tool: Tool, assistant: Assistant, user: User) -> bool:
    # The offline demo calls whatever is typed into it, with no model or prompt in between.
    if assistant.provider.is_demo and tool.source != BUILT_IN and not is_trusted(user):
        return False
    if tool.name in assistant.tools:
        return True
    return assistant.all_tools and (is_trusted(user) or not tool.restricted)
