import json

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import render

from conversations import toolbox
from conversations.models import Assistant, ToolCall
from conversations.playground import runs
from conversations.playground.forms import ArgumentsForm
from conversations.web.call_view import CallView
from conversations.web.http import Request, number
from conversations.web.views.calls import visible_calls


def index(request: Request) -> HttpResponse:
    tools, hub = toolbox.everything(), toolbox.hub()
    if not request.user.is_staff:
        offered = {name for a in Assistant.available() for name in toolbox.offered(a, request.user)}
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
    return render(
        request, "playground/index.html", {"entries": entries, "servers": hub.servers, "problems": problems}
    )


def run(request: Request, name: str) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    if (tool := toolbox.everything().get(name)) is None:
        raise Http404
    again = number(request, "again")
    original = visible_calls(request.user).get(pk=again, name=name) if again else None
    form = ArgumentsForm(
        tool, request.POST if request.method == "POST" else None, original.arguments if original else ""
    )
    context = {
        "tool": tool,
        "form": form,
        "original": original and CallView(original),
        "on_server": True,
        "tracebacks": True,
    }
    if form.is_valid():
        # The approval names the arguments that were shown, so editing them asks again.
        if tool.needs_approval and request.POST.get("approved") != json.dumps(form.arguments):
            context["asking"] = CallView(
                ToolCall(name=name, arguments=form.arguments, freeform=tool.freeform)
            )
            context["approval"] = json.dumps(form.arguments)
        else:
            sample_data = bool(original and original.model == "offline-demo")
            context["result"] = CallView(runs.run(request.user, tool, form.arguments, sample_data))
    return render(request, "playground/run_form.html" if request.htmx else "playground/run.html", context)
