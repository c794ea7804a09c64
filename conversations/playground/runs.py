"""Manual runs: logged like any call, but part of no conversation."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from conversations import policy
from conversations.actions import RESEND_WINDOW
from conversations.engine import calls
from conversations.models import ToolCall
from conversations.models.transactions import lock_user, writing
from conversations.record import results, rows
from conversations.refusals import Refused
from conversations.runtime import service
from tools import Context
from tools.definition import Tool


class NeedsApproval(Exception):
    pass


def run(
    context: Context, tool: Tool, arguments: str, key: str, is_approved: bool, original: ToolCall | None
) -> ToolCall:
    """The key names one showing of the form, so that sending it twice runs the tool once."""
    user: User = context.user
    call = rows.new_manual_call(user, key, tool.name, arguments, tool.freeform)
    if original:  # it holds that conversation's data, and is erased with it
        call.private = (
            {"copied_from": str(original.turn.conversation_id)} if original.turn else original.private
        )
    if is_approved:
        for name, value in rows.decision(user, approved=True).items():
            setattr(call, name, value)
    with writing():
        lock_user(user)
        if key and (earlier := _with_key(call)):
            return earlier
        (ruling,) = policy.rule_on([call])
        if ruling.refusal:
            raise Refused(ruling.refusal)
        if ruling.needs_approval:
            raise NeedsApproval
        call.save()
    try:
        finished = service.wait_for(calls.invoke(call, context))
    except Refused:
        finished = results.cut_short(call, "The server restarted")
    with writing():
        results.save([finished])
    return finished.call


def _with_key(call: ToolCall) -> ToolCall | None:
    recent = ToolCall.previews().filter(user=call.user, created_at__gt=timezone.now() - RESEND_WINDOW)
    return recent.filter(origin=call.origin, provider_id=call.provider_id, arguments=call.arguments).first()


def close_abandoned_runs() -> None:
    """At a start. If another host is in fact still running one, its result replaces this."""
    recent = ToolCall.objects.filter(created_at__gt=timezone.now() - timedelta(days=7), status="running")
    if abandoned := [call for call in recent if call.turn_id is None]:
        with writing():
            results.save([results.cut_short(call, "The server restarted") for call in abandoned])
