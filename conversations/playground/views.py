import json
import uuid
from dataclasses import replace

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import get_language

from conversations import toolbox
from conversations.models import Assistant, ToolCall
from conversations.playground import runs
from conversations.playground.forms import ArgumentsForm
from conversations.presenters.call import CallPresenter
from conversations.web import thread_pools
from conversations.web.access import visible_calls
from conversations.web.http import Request, number


def index(request: Request) -> HttpResponse:
    tools = toolbox.everything()
    hub = toolbox.hub()
    if not request.user.is_staff:
        offered = {
            name
            for a in Assistant.available_to(request.user)
            for name in toolbox.for_a_new_message(a, request.user)
        }
        tools = {name: tool for name, tool in tools.items() if name in offered}
    away = {f"MCP: {server.name}" for server in hub.servers if server.state != "connected"}
    entries = [
        {
            "tool": tool,
            "is_away": tool.source in away,
            "schema": json.dumps(tool.spec, ensure_ascii=False, indent=2),
        }
        for tool in tools.values()
    ]
    problems = [*toolbox.registry().problems, *filter(None, [hub.problem])]
    context = {
        "entries": entries,
        "servers": hub.servers,
        "problems": problems,
        "ignored_keys": hub.ignored_keys,
    }
    return render(request, "playground/index.html", context)


@thread_pools.waiting
def run(request: Request, name: str) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    if (tool := toolbox.everything().get(name)) is None:
        raise Http404
    again = number(request, "again")
    original = get_object_or_404(visible_calls(request.user), pk=again, name=name) if again else None
    data = request.POST if request.method == "POST" else None
    form = ArgumentsForm(tool, data, original.arguments if original else None)
    context = {
        "tool": tool,
        "form": form,
        "key": uuid.uuid4().hex,
        "original": original and CallPresenter(original),
        "on_server": True,
        "tracebacks": True,
    }
    if form.is_valid():
        # The approval names the arguments that were shown, so editing them asks again.
        approval = json.dumps(form.arguments)
        is_approved = request.POST.get("approved") == approval
        tool_context = toolbox.context(request.user, original.assistant if original else None)
        tool_context = replace(tool_context, language=get_language() or "en")
        key = request.POST.get("key", "")[:64]
        try:
            context["result"] = CallPresenter(
                runs.run(tool_context, tool, form.arguments, key, is_approved, original)
            )
        except runs.NeedsApproval:
            context["asking"] = CallPresenter(
                ToolCall(name=name, arguments=form.arguments, freeform=tool.freeform)
            )
            context["approval"] = approval
    return render(request, "playground/run_form.html" if request.htmx else "playground/run.html", context)
