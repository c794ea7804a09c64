"""What Fetch models and Test say, as the context of templates/providers/report.html."""

import re

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations import toolbox
from conversations.llm import catalogue
from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
from conversations.llm.request import Json
from conversations.models import Assistant, Provider
from conversations.presenters.wording import CAUSES
from conversations.providers import probe
from conversations.runtime import service

MAX_DETAIL_CHARS = 300


def of_models(provider: Provider) -> Json:
    try:
        found = service.wait_for(catalogue.fetch(provider.endpoint()))
    except ProviderError as error:
        return _of_error(error, provider)
    return {"models": [(name, found[name]) for name in catalogue.in_service(found)]}


def of_test(assistant: Assistant, user: User) -> Json:
    provider = assistant.provider
    tools = [tool.spec for tool in toolbox.for_a_new_message(assistant, user).values()]
    try:
        said = service.wait_for(probe.try_assistant(assistant, provider.endpoint(), tools))
    except ProviderError as error:
        return _of_error(error, provider)
    except probe.NoUsableCall as instead:
        advice = _(
            "Choose a model that supports tools. llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice."
        )
        problem = _("The model replied, but made no usable tool call.")
        return {"problem": problem, "advice": advice, "detail": str(instead)[:MAX_DETAIL_CHARS]}
    if tools:
        success = _("It works: the model called a tool and answered from its result.")
    else:
        success = _("It works: the model answered.")
    return {"success": success, "detail": said[:MAX_DETAIL_CHARS]}


def _of_error(error: ProviderError, provider: Provider) -> Json:
    return {"problem": CAUSES[error.cause], "advice": _advice(error, provider), "detail": error.message}


def _advice(error: ProviderError, provider: Provider) -> str:
    if error.cause is Cause.NOT_FOUND and provider.wire_format == "responses":
        return _("Check the model's name and the base URL. Many servers offer only Chat Completions.")
    is_about_tools = re.search("tool|function", error.message, re.IGNORECASE)
    if error.cause in (Cause.REFUSED, Cause.NO_TOOLS) and is_about_tools:
        return _("This model may not support tools on this API. Try the other API, or another model.")
    return {
        Cause.KEY: _("Check that the key is whole, and belongs to this provider and region."),
        Cause.NOT_FOUND: _("Check the model's name, and the base URL, which usually ends in /v1."),
        Cause.UNREACHABLE: _("Check the base URL, and that this server can reach it."),
    }.get(error.cause, "")
