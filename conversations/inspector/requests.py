"""A turn's requests, rebuilt by the code that sent them."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from conversations import transcript
from conversations.llm.formats import FORMATS
from conversations.llm.request import Json
from conversations.models import Round, Trace
from conversations.presenters.turn import RoundPresenter, TurnPresenter

# Copy as curl and the download have everything; a page shows the end of a long request.
MAX_ITEMS = 40
MAX_ITEM_CHARS = 3000


@dataclass(frozen=True)
class RequestPresenter:
    round: RoundPresenter
    url: str
    settings: str
    tools: str
    tool_count: int
    items: list[tuple[str, bool]]
    left_out: int
    reply: str


def body_of(round_: Round, trace: Trace) -> Json:
    return FORMATS[round_.options.value["api"]].body(transcript.request_of(round_, trace))


def url_of(round_: Round) -> str:
    options = round_.options.value
    return options["base_url"].rstrip("/") + FORMATS[options["api"]].path if options["base_url"] else ""


def as_curl(round_: Round, trace: Trace) -> str:
    address = shlex.quote(url_of(round_)) if url_of(round_) else '"$OPENAI_BASE_URL/chat/completions"'
    # No line of JSON can end the quoted here-document, which unlike an argument may be of any size.
    return (
        f'curl -N {address} \\\n  -H "Authorization: Bearer $API_KEY" \\\n'
        '  -H "Content-Type: application/json" \\\n'
        f"  --data-binary @- <<'JSON'\n{_pretty(body_of(round_, trace))}\nJSON\n"
    )


def request_views(shown_turn: TurnPresenter) -> Iterator[RequestPresenter]:
    trace = shown_turn.trace
    pasts = {}
    previous: list[Json] | None = None
    for each in shown_turn.rounds:
        options = each.round.options.value
        wire = FORMATS[options["api"]]
        if each.round.options_id not in pasts:
            pasts[each.round.options_id] = transcript.earlier_turns(trace.turn, options)
        request = transcript.request_of(each.round, trace, pasts[each.round.options_id])
        body = wire.body(request)
        items = body.pop(wire.history_key)
        tools = body.pop("tools", [])
        # A turn's first request adds its question to what the turn before had.
        if previous is not None:
            known = len(previous)
        elif trace.turn.depth:
            known = len(items) - 1
        else:
            known = 0
        previous = items
        start = max(0, len(items) - MAX_ITEMS)
        shown = [(_excerpt(item), n >= known) for n, item in enumerate(items[start:], start)]
        yield RequestPresenter(
            each, url_of(each.round), _pretty(body), _pretty(tools), len(tools), shown, start, _reply(each)
        )


def _reply(each: RoundPresenter) -> str:
    text, reasoning = each.shown_turn.trace.said(each.round)
    calls = [
        {"id": c.call.provider_id, "name": c.call.name, "arguments": c.call.arguments} for c in each.calls
    ]
    reply = {
        "reasoning": reasoning,
        "content": text,
        "tool_calls": calls,
        "finish_reason": each.round.finish_reason,
    }
    return _excerpt({key: value for key, value in reply.items() if value}) if any(reply.values()) else ""


def _excerpt(item: Json) -> str:
    text = _pretty(item)
    if len(text) <= MAX_ITEM_CHARS:
        return text
    return (
        text[:MAX_ITEM_CHARS]
        + "\n"
        + _("… %(count)d more characters") % {"count": len(text) - MAX_ITEM_CHARS}
    )


def _pretty(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)
