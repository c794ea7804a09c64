"""Marks a turn that is running. Most values come from just before, so the rest is read only when needed."""

from collections.abc import Sequence
from functools import partial
from itertools import starmap

from conversations.marking.repetition import request_of
from conversations.marking.walk import Marker
from conversations.models import ToolCall, Trace, Turn
from conversations.models.flags import Flag

# How many earlier turns are tried before all of them. A tool waits for its call's marks.
FOR_CALLS = (0, 20)
FOR_AN_ANSWER = (20,)


def mark(trace: Trace, calls: Sequence[ToolCall], is_answered: bool, marker: Marker) -> None:
    turn = trace.turn
    path = marker.fetch(turn.conversation.tree).path_to(turn.parent_id) if turn.depth else []
    tries = [count for count in (FOR_AN_ANSWER if is_answered else FOR_CALLS) if count < len(path)]
    for count in [*tries, len(path)]:
        earlier = marker.fetch(partial(_load, path[-count:])) if count else []
        if marker.mark([*earlier, trace], calls, [trace] if is_answered else []):
            return


def _load(path: list[int]) -> list[Trace]:
    return Trace.load(list(Turn.objects.filter(pk__in=path).defer("marks").order_by("depth")))


def flag_repeats(trace: Trace, calls: Sequence[ToolCall]) -> None:
    """New calls, against the whole branch. It also completes the flags of those that needed no marks."""
    turn = trace.turn
    earlier = [(call.name, call.arguments) for call in trace.calls]
    if turn.depth:
        path = turn.conversation.tree().path_to(turn.parent_id)
        same_tools = ToolCall.objects.filter(turn__in=path, name__in={call.name for call in calls})
        earlier += same_tools.values_list("name", "arguments")
    made = set(starmap(request_of, earlier))
    for call in calls:
        request = request_of(call.name, call.arguments)
        call.flags = (call.flags or 0) | (Flag.REPEATED.value if request in made else 0)
        made.add(request)
