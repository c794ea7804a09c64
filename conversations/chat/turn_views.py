from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from conversations import actions
from conversations.chat import rate_limit
from conversations.chat.forms import ComposerForm, DecisionForm, MessageForm, RatingForm
from conversations.models import Assistant, Trace, Turn
from conversations.web.http import Request, no_content, plain_text


@require_POST
def stop(request: Request, pk: int) -> HttpResponse:
    turn = actions.stop(request.user, pk)
    # A worker's last frame has newer text than the database does.
    return no_content() if turn.status == Turn.Status.RUNNING else _changed()


@require_POST
def retry(request: Request, pk: int) -> HttpResponse:
    """With the turn's own assistant, or the composer's if that has gone."""
    data = ComposerForm(request.POST).checked()
    turn = actions.own_turn(request.user, pk)
    rate_limit.count_message(request.user)
    assistant = actions.available_assistant(request.user, turn.assistant_id, data["assistant"])
    actions.retry(request.user, pk, assistant, data["switches"])
    return _changed()


@require_POST
def branch(request: Request, pk: int) -> HttpResponse:
    """Edit, or with no text Regenerate, which turns to the composer's assistant if its own has gone."""
    data = MessageForm(request.POST).checked()
    turn = actions.own_turn(request.user, pk)
    rate_limit.count_message(request.user)
    wanted = [data["assistant"] or turn.assistant_id]
    if "same_assistant" in request.POST:
        wanted.insert(0, turn.assistant_id)
    assistant = actions.available_assistant(request.user, *wanted)
    text = data["text"] if "text" in request.POST else turn.question
    question = actions.Question(text, assistant, data["switches"], data["key"])
    actions.branch(request.user, turn, question)
    return _changed()


@require_POST
def show_version(request: Request, pk: int) -> HttpResponse:
    actions.show_version(request.user, pk)
    return _changed()


@require_POST
def decide(request: Request, pk: int) -> HttpResponse:
    data = DecisionForm(request.POST).checked()
    actions.decide(request.user, pk, data["decision"] == "approve", data["reason"])
    return _changed()


@require_POST
def rate(request: Request, pk: int) -> HttpResponse:
    data = RatingForm(request.POST).checked()
    turn = actions.rate(request.user, pk, data["rating"], data["comment"])
    has_commented = "comment" in request.POST
    response = render(
        request, "turn/rating.html", {"turn": turn, "asks_why": turn.rating < 0 and not has_commented}
    )
    if has_commented:
        response["HX-Trigger"] = "saved"
    return response


@require_GET
def edit_form(request: Request, pk: int) -> HttpResponse:
    return render(request, "chat/edit.html", {"turn": actions.own_turn(request.user, pk)})


@require_GET
def regenerate_menu(request: Request, pk: int) -> HttpResponse:
    context = {"turn": actions.own_turn(request.user, pk), "assistants": Assistant.available_to(request.user)}
    return render(request, "chat/regenerate.html", context)


@require_GET
def answer_source(request: Request, pk: int) -> HttpResponse:
    return plain_text(Trace.load([actions.own_turn(request.user, pk)])[0].answer)


def _changed() -> HttpResponse:
    """Makes the page fetch the saved state, in case its socket is down."""
    return HttpResponse(status=204, headers={"HX-Trigger": "changed"})
