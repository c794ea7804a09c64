"""Marks a turn that is running. Most values come from just before, so the rest is read only when needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from django.db.models.functions import Length

from conversations import toolbox
from conversations.marking.reader import Fetch
from conversations.marking.repetition import CallsSoFar
from conversations.marking.walk import Marker
from conversations.models import ToolCall, Trace, Turn
from conversations.models.flags import Flag
from conversations.sources import mentions

RECENT_TURNS = 20
# Spaces and escapes make the same arguments at most about this many times as long.
MOST_PADDING = 20


def mark_answer(trace: Trace, fetch: Fetch) -> None:
    """An answer with no value, or with no result before it, gets no marks, so no earlier turn is loaded."""
    path = _earlier_turns(trace, fetch) if mentions.may_be_in(trace.answer) else []
    if path and not trace.calls and not fetch(ToolCall.objects.filter(turn__in=path).exists):
        path = []
    _mark(trace, [], path, [RECENT_TURNS], fetch)


def mark_calls(trace: Trace, calls: Sequence[ToolCall], fetch: Fetch) -> None:
    """For new calls, which are not in the trace yet."""
    path = _earlier_turns(trace, fetch)
    if any(mentions.may_be_in_data(call.arguments) for call in calls):
        tools = toolbox.everything()
        # A tool waits for this, so the turn alone is tried first, unless a person will read the marks.
        has_a_card = any(call.name in tools and tools[call.name].needs_approval for call in calls)
        tries = [RECENT_TURNS] if has_a_card else [0, RECENT_TURNS]
        _mark(replace(trace, calls=[*trace.calls, *calls]), calls, path, tries, fetch)
    flag_repeats(trace, calls, fetch(partial(_similar_calls, path, calls)) if path else [])


def flag_repeats(trace: Trace, calls: Sequence[ToolCall], in_earlier_turns: list[tuple[str, str]]) -> None:
    so_far = CallsSoFar()
    for tool, arguments in [*in_earlier_turns, *((call.name, call.arguments) for call in trace.calls)]:
        so_far.add(tool, arguments)
    for call in calls:
        is_repeated = so_far.add(call.name, call.arguments)
        call.flags = (call.flags or 0) | (Flag.REPEATED.value if is_repeated else 0)


def _mark(trace: Trace, calls: Sequence[ToolCall], path: list[int], tries: list[int], fetch: Fetch) -> None:
    """The calls, or else the answer. `tries` are the numbers of earlier turns to try before all of them."""
    marker = Marker(fetch)
    for count in [*(count for count in tries if count < len(path)), len(path)]:
        earlier = fetch(partial(_load, path[-count:])) if count else []
        if marker.mark([*earlier, trace], calls, answered=[] if calls else [trace]):
            return


def _earlier_turns(trace: Trace, fetch: Fetch) -> list[int]:
    turn = trace.turn
    return list(fetch(turn.conversation.tree).path_to(turn.parent_id)) if turn.depth else []


def _load(path: list[int]) -> list[Trace]:
    return Trace.load(list(Turn.objects.filter(pk__in=path).defer("marks").order_by("depth")))


def _similar_calls(path: list[int], calls: Sequence[ToolCall]) -> list[tuple[str, str]]:
    longest = MOST_PADDING * max(2, *(len(call.arguments) for call in calls))
    same_tools = ToolCall.objects.filter(turn__in=path, name__in={call.name for call in calls})
    return list(
        same_tools.alias(length=Length("arguments"))
        .filter(length__lte=longest)
        .values_list("name", "arguments")
    )
