import uuid

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from conversations import actions, toolbox
from conversations.llm.request import Json
from conversations.models import Assistant, Conversation, Trace, Turn
from conversations.web import service, sidebar
from conversations.web.forms import MessageForm, TitleForm, available_assistant
from conversations.web.http import Request, no_content, number
from conversations.web.turn_view import TurnView

PAGE_TURNS = 8
MAX_TURNS_AT_ONCE = 64


@require_GET
def show(request: Request, pk: uuid.UUID | None = None) -> HttpResponse:
    """A new chat has its id from the start, so that its socket is open before the first message."""
    conversation = Conversation.of(request.user).select_related("head").get(pk=pk) if pk else Conversation()
    assistants = Assistant.available()
    wanted = number(request, "assistant") or conversation.assistant_id
    assistant = next((a for a in assistants if a.pk == wanted), next(iter(assistants), None))
    context = {"conversation": conversation, "assistants": assistants, "is_new": pk is None}
    if assistant:
        context |= _composer(request, assistant, conversation.head)
    if pk:
        context |= _thread(request, conversation, conversation.head_id)
    return render(request, "chat/page.html", context)


@require_GET
def composer_options(request: Request) -> HttpResponse:
    assistant = available_assistant(number(request, "assistant") or 0)
    return render(request, "chat/assistant_switch.html", _composer(request, assistant))


@require_GET
def latest(request: Request, pk: uuid.UUID) -> HttpResponse:
    """What a page lacks, given its last turn and that turn's status, and the depth of its first."""
    conversation = Conversation.objects.select_related("head").filter(pk=pk).first()
    if conversation is None and number(request, "turn") is None:
        return no_content()
    if conversation is None or conversation.owner_id != request.user.pk or conversation.deleted_at:
        raise Conversation.DoesNotExist
    head = conversation.head
    if head is None:
        return no_content()
    same_turn = head.pk == number(request, "turn")
    if same_turn and head.is_finished and head.status == request.GET.get("status"):
        return no_content()
    context = _thread(
        request, conversation, head.pk, None if same_turn else number(request, "depth"), same_turn
    )
    response = render(request, "chat/thread.html", context)
    response["X-Whole-Thread"] = "no" if same_turn else "yes"
    if not head.is_finished:
        service.order("show", head)
    return response


@require_GET
def earlier(request: Request, pk: uuid.UUID, turn: int) -> HttpResponse:
    conversation = Conversation.of(request.user).get(pk=pk)
    return render(
        request, "chat/thread.html", _thread(request, conversation, conversation.turns.get(pk=turn).pk)
    )


@require_POST
def send(request: Request, pk: uuid.UUID) -> HttpResponse:
    data = MessageForm(request.POST).checked()
    tools = request.POST.getlist("tools") if "tools_listed" in request.POST else None
    question = actions.Question(data["text"], data["assistant"], tools, data["tool_choice"], data["key"])
    turn = actions.send(request.user, pk, question)
    service.run(turn)
    entry = {"entry": turn.conversation, "current": turn.conversation}
    response = render(request, "chat/conversation_link.html", entry)
    response["X-Turn"] = turn.pk
    return response


@require_GET
def search(request: Request) -> HttpResponse:
    listing = sidebar.listing(request.user, request.GET.get("q", ""), number(request, "offset") or 0)
    return render(request, "chat/conversation_list.html", listing)


@require_POST
def rename(request: Request, pk: uuid.UUID) -> HttpResponse:
    conversation = actions.rename(request.user, pk, TitleForm(request.POST).checked()["title"])
    return render(request, "chat/conversation_link.html", {"entry": conversation, "current": conversation})


@require_POST
def delete(request: Request, pk: uuid.UUID) -> HttpResponse:
    conversation = actions.delete(request.user, pk)
    if conversation.head:
        service.order("stop", conversation.head)
    service.refresh_pages(request.user.pk, pk)
    return HttpResponseClientRedirect("/")


def _composer(request: Request, assistant: Assistant, last: Turn | None = None) -> Json:
    """What was switched off stays off. A forced choice is for one message."""
    last = last if last and last.assistant_id == assistant.pk else None
    offered = toolbox.offered(assistant, request.user)
    ticked = [name for name in offered if last is None or name not in last.tools_off]
    choice = last.tool_choice if last and last.tool_choice in ("auto", "none") else assistant.tool_choice
    return {"assistant": assistant, "tools": offered.values(), "ticked": ticked, "choice": choice}


def _thread(
    request: Request,
    conversation: Conversation,
    last: int | None,
    depth: int | None = None,
    alone: bool = False,
) -> Json:
    tree = conversation.tree()
    path = tree.path_to(last)
    page_start = len(path) - (1 if alone else PAGE_TURNS)
    start = max(0, len(path) - MAX_TURNS_AT_ONCE, page_start if depth is None else min(depth, page_start))
    traces = Trace.load(list(Turn.objects.filter(pk__in=path[start:]).order_by("depth")))
    return {
        "conversation": conversation,
        "views": [TurnView(trace, tree.versions_of(trace.turn.pk)) for trace in traces],
        "earlier": path[start - 1] if start and not alone else None,
        "is_owner": True,
        "on_server": True,
        "tracebacks": request.user.is_staff,
    }
