import uuid

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import get_language
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from conversations import actions, toolbox
from conversations.chat import rate_limit, sidebar
from conversations.chat.forms import ComposerForm, MessageForm, TitleForm
from conversations.llm.request import USUAL_MAX_TOOLS, Json
from conversations.models import Assistant, Conversation, SiteSettings, Trace, Turn
from conversations.presenters import notices
from conversations.presenters.turn import TurnPresenter
from conversations.runtime import wake
from conversations.web.http import Request, no_content, number

PAGE_TURNS = 8
UNFORCED = ("auto", "none")
MAX_TURNS_AT_ONCE = 64


@require_GET
def show(request: Request, pk: uuid.UUID | None = None) -> HttpResponse:
    """A new chat has its id from the start, so that its socket is open before the first message."""
    own = Conversation.of(request.user).select_related("head")
    conversation = get_object_or_404(own, pk=pk) if pk else Conversation()
    assistants = Assistant.available_to(request.user)
    wanted = number(request, "assistant") or conversation.assistant_id
    assistant = next((a for a in assistants if a.pk == wanted), next(iter(assistants), None))
    context = {"conversation": conversation, "assistants": assistants, "is_new": pk is None}
    if request.user.is_superuser:
        SiteSettings.note_admins_language(get_language() or "en")
    if pk is None:
        context["notices"] = notices.about(assistants, request.user)
    if assistant:
        last = _last_switches(conversation)
        context |= _composer(
            request, assistant, last, is_same_assistant=assistant.pk == conversation.assistant_id
        )
    if pk:
        context |= _thread(request, conversation, conversation.head_id)
    return render(request, "chat/page.html", context)


@require_POST
def composer_options(request: Request) -> HttpResponse:
    data = ComposerForm(request.POST).checked()
    assistant = actions.available_assistant(request.user, data["assistant"])
    context = _composer(request, assistant, data["switches"], is_same_assistant=False)
    return render(request, "chat/assistant_switch.html", context)


@require_GET
def latest(request: Request, pk: uuid.UUID) -> HttpResponse:
    """Brings a page up to date. It names its last turn, that turn's status, and the depth of its first."""
    conversation = Conversation.objects.select_related("head").filter(pk=pk).first()
    if conversation is None and number(request, "turn") is None:
        return no_content()
    if conversation is None or conversation.owner_id != request.user.pk or conversation.deleted_at:
        raise Http404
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
        wake.redraw_turn(head)
    return response


@require_GET
def earlier(request: Request, pk: uuid.UUID, turn: int) -> HttpResponse:
    conversation = actions.own_conversation(request.user, pk)
    last = get_object_or_404(conversation.turns, pk=turn)
    return render(request, "chat/thread.html", _thread(request, conversation, last.pk))


@require_POST
def send(request: Request, pk: uuid.UUID) -> HttpResponse:
    data = MessageForm(request.POST).checked()
    rate_limit.count_message(request.user)
    assistant = actions.available_assistant(request.user, data["assistant"])
    question = actions.Question(data["text"], assistant, data["switches"], data["key"])
    turn = actions.send(request.user, pk, question)
    entry = {"entry": turn.conversation, "current": turn.conversation}
    response = render(request, "chat/conversation_link.html", entry)
    response["X-Turn"] = turn.pk
    response["X-Conversation"] = turn.conversation.get_absolute_url()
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
    actions.delete(request.user, pk)
    return HttpResponseClientRedirect("/")


def _last_switches(conversation: Conversation) -> actions.Switches:
    """A forced choice was for one message, so the choice from before it comes back."""
    head = conversation.head
    if head is None:
        return actions.Switches()
    if head.tool_choice in UNFORCED:
        return actions.Switches.of(head)
    earlier = conversation.turns.filter(tool_choice__in=UNFORCED).order_by("pk").last()
    return actions.Switches(
        frozenset(head.tools_off), "none" if earlier and earlier.tool_choice == "none" else ""
    )


def _composer(
    request: Request, assistant: Assistant, last: actions.Switches, is_same_assistant: bool
) -> Json:
    """What was switched off stays off, also while it is not on offer."""
    offered = toolbox.for_a_new_message(assistant, request.user)
    keeps_choice = last.tool_choice == "none" or (last.tool_choice == "auto" and is_same_assistant)
    return {
        "assistant": assistant,
        "tools": offered.values(),
        "starters": assistant.starters_for(offered),
        "most_tools": USUAL_MAX_TOOLS,
        "listed": sorted(offered.keys() | last.tools_off),
        "ticked": [name for name in offered if name not in last.tools_off],
        "choice": last.tool_choice if keeps_choice else assistant.tool_choice,
    }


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
        "shown_turns": [TurnPresenter(trace, tree.versions_of(trace.turn.pk)) for trace in traces],
        "earlier": path[start - 1] if start and not alone else None,
        "is_owner": True,
        "on_server": True,
        "tracebacks": request.user.is_staff,
    }
