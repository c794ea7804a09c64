import json
import uuid
from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from conversations.actions import Refused
from conversations.llm.request import Json
from conversations.models import Attachment, Conversation, Share, SiteSettings
from conversations.sharing import documents, frozen
from conversations.sharing.importing import import_file
from conversations.web.forms import ActionForm
from conversations.web.http import Request, download
from conversations.web.openai_export import as_openai
from conversations.web.views.calls import file_response

TURNS_PER_PAGE = 20


class ShareForm(ActionForm):
    last_turn = forms.IntegerField(min_value=1)
    outputs = forms.BooleanField(required=False)
    days = forms.IntegerField(required=False, min_value=1, max_value=3650)


def replay(request: Request, pk: uuid.UUID) -> HttpResponse:
    conversation = Conversation.of(request.user).get(pk=pk)
    context = _preview(request, frozen.finished_path(conversation), with_outputs=True)
    return render(
        request, "sharing/replay.html", context | {"title": conversation.title, "conversation": conversation}
    )


def share(request: Request, pk: uuid.UUID) -> HttpResponse:
    conversation, allowed = Conversation.of(request.user).get(pk=pk), SiteSettings.load().sharing
    if request.method == "POST":
        data = ShareForm(request.POST).checked()
        # The link ends at the turn that was previewed, whatever has been said since.
        turns = frozen.freeze(frozen.finished_path(conversation, data["last_turn"]), data["outputs"])
        if not (allowed and turns):
            raise Refused(
                _("There is no finished turn to share yet.")
                if allowed
                else _("An admin has switched sharing off.")
            )
        expiry = data["days"] and timezone.now() + timedelta(days=data["days"])
        content = json.dumps(turns, ensure_ascii=False)
        conversation.shares.create(frozen=content, with_outputs=data["outputs"], expires_at=expiry)
        return redirect(reverse("share", args=[pk]) + ("" if data["outputs"] else "?chosen"))
    path, with_outputs = (
        frozen.finished_path(conversation),
        "outputs" in request.GET or "chosen" not in request.GET,
    )
    context = _preview(request, path, with_outputs) | {
        "conversation": conversation,
        "last_turn": path and path[-1],
        "with_outputs": with_outputs,
        "allowed": allowed,
        "links": Share.live().filter(conversation=conversation).defer("frozen").order_by("-pk"),
        "site": settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}",
    }
    return render(request, "sharing/share.html", context)


@require_POST
def revoke(request: Request, pk: int) -> HttpResponse:
    link = Share.objects.defer("frozen").get(pk=pk, conversation__owner=request.user)
    link.delete()
    return redirect("share", link.conversation_id)


@login_not_required
def shared(request: HttpRequest, token: str) -> HttpResponse:
    turns = _shared_turns(token)
    page = _page(request, turns)
    views = frozen.thaw(list(page), lambda pk: reverse("shared-file", args=[token, pk]))
    # The conversation's own title may come from another branch.
    context = {"title": Conversation.title_from(turns[0]["question"]), "views": views, "page": page}
    return render(request, "sharing/replay.html", context)


@login_not_required
def shared_file(request: HttpRequest, token: str, pk: uuid.UUID) -> HttpResponse:
    if all(file["id"] != str(pk) for file in frozen.files_in(_shared_turns(token))):
        raise Http404
    return file_response(Attachment.objects.get(pk=pk))


def export(request: Request, pk: uuid.UUID, kind: str) -> HttpResponse:
    conversation = Conversation.of(request.user).get(pk=pk)
    title = documents.title_of(conversation)
    name = f"{title[:50]}.{kind}"
    match kind:
        case "html":
            return download(documents.as_html(conversation, title), name, "text/html; charset=utf-8")
        case "md":
            return download(documents.as_markdown(conversation, title), name, "text/markdown; charset=utf-8")
        case "json":
            exported = as_openai(conversation, with_private_prompt=False)
            return download(json.dumps(exported, ensure_ascii=False, indent=1), name, "application/json")
    raise Http404


def upload(request: Request) -> HttpResponse:
    file: Any = request.FILES.get("file")
    try:
        return (
            redirect(import_file(request.user, file)[0]) if file else render(request, "sharing/import.html")
        )
    except Refused as problem:
        return render(request, "sharing/import.html", {"problem": problem}, status=400)


def _shared_turns(token: str) -> list[Json]:
    if not SiteSettings.load().sharing:
        raise Http404
    turns: list[Json] = json.loads(Share.live().get(token=token).frozen)
    return turns


def _page(request: HttpRequest, items: list[Any]) -> "Page[Any]":
    return Paginator(items, TURNS_PER_PAGE).get_page(request.GET.get("page"))


def _preview(request: Request, path: list[int], with_outputs: bool) -> Json:
    page = _page(request, path)
    views = frozen.thaw(frozen.freeze(list(page), with_outputs), lambda pk: reverse("file", args=[pk]))
    return {"views": views, "page": page}
