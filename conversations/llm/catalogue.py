"""The models that a provider offers, and when each shuts down."""

import asyncio
import difflib
from contextlib import suppress
from datetime import date
from importlib import import_module
from typing import Any

from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError, is_error
from conversations.llm.exchange import CLIENT
from conversations.llm.request import Endpoint
from conversations.llm.text import clean

Catalogue = dict[str, date | None]
MAX_NAMED = 12


async def fetch(endpoint: Endpoint, seconds: float = 15) -> Catalogue:
    client = await asyncio.to_thread(import_module, CLIENT)
    try:
        return _read(await client.get(endpoint, "/models", seconds), endpoint.key)
    except ProviderError as error:
        raise error.without(endpoint.secrets) from None


def in_service(catalogue: Catalogue) -> list[str]:
    """OpenAI goes on listing the models that it has shut down."""
    return sorted(name for name, last_day in catalogue.items() if not last_day or last_day > date.today())


async def explained(error: ProviderError, endpoint: Endpoint, model: str, setting: str) -> ProviderError:
    """If the model is what the provider could not find, adds where it is set and what there is instead."""
    if error.cause not in (Cause.MODEL, Cause.NOT_FOUND):
        return error
    catalogue: Catalogue = {}
    with suppress(ProviderError):
        catalogue = await fetch(endpoint, seconds=5)
    offered = in_service(catalogue)
    is_about_a_model = "model" in error.message.lower() and offered and model not in offered
    if error.cause is Cause.NOT_FOUND and not is_about_a_model:
        return error
    message = f"{error.message.rstrip('.')}. “{model}” comes from {setting}."
    if model in catalogue and model not in offered:
        message += f" It was shut down on {catalogue[model]}."
    if offered:
        nearest = difflib.get_close_matches(model, offered[:1000], n=MAX_NAMED, cutoff=0)
        more = f" and {len(offered) - len(nearest)} more" if len(offered) > len(nearest) else ""
        message += f" The server offers: {', '.join(nearest)}{more}."
    return ProviderError(Cause.MODEL, message)


def _read(listing: Any, key: str) -> Catalogue:
    try:
        models = listing if isinstance(listing, list) else listing["data"] or []
        return {clean(str(each["id"]), key).removeprefix("models/")[:200]: _last_day(each) for each in models}
    except (KeyError, TypeError):
        if is_error(listing):
            raise ProviderError.from_body(listing) from None
        raise ProviderError(Cause.NOT_FOUND, "The reply is not a list of models.") from None


def _last_day(model: dict[str, Any]) -> date | None:
    """OpenAI's field, or OpenRouter's."""
    try:
        return date.fromisoformat(str(model.get("shutdown_date") or model.get("expiration_date"))[:10])
    except ValueError:
        return None
