"""Manual runs: logged like any call, but part of no conversation."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from conversations.actions import Refused
from conversations.engine import calls, results
from conversations.models import ToolCall
from conversations.models.transactions import writing
from conversations.web import service
from tools import Context
from tools.definition import Tool


def run(user: User, tool: Tool, arguments: str, sample_data: bool = False) -> ToolCall:
    call = ToolCall(user=user, origin="manual", name=tool.name, arguments=arguments, freeform=tool.freeform)
    call.status = ToolCall.Status.RUNNING
    if tool.needs_approval:
        call.approved, call.decided_by, call.decided_at = True, user, timezone.now()
    with writing():
        call.save()
    try:
        ending = service.wait_for(calls.invoke(call, Context(user, sample_data=sample_data)))
    except Refused:
        ending = results.cut_short(call, "The server restarted")
    with writing():
        results.save([ending])
    return ending.call


def close_abandoned_runs() -> None:
    """At a start. If another host is in fact still running one, its result replaces this."""
    recent = ToolCall.objects.filter(created_at__gt=timezone.now() - timedelta(days=7), status="running")
    if abandoned := [call for call in recent if call.turn_id is None]:
        with writing():
            results.save([results.cut_short(call, "The server restarted") for call in abandoned])
