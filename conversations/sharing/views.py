import json
import uuid
from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from conversations.actions import own_conversation
from conversations.interchange.archive_export import as_archive
from conversations.interchange.importing import import_file
from conversations.interchange.openai_export import as_openai
from conversations.llm.request import Json
from conversations.models import Attachment, Conversation, Share, SiteSettings
from conversations.models.conversation import ONLY_IMPORTED
from conversations.refusals import Refused
from conversations.sharing import documents, frozen
from conversations.web import thread_pools
from conversations.web.forms import ActionForm
from conversations.web.http import Request, download, file_response, number

TURNS_PER_PAGE = 20
IMPORTS_PER_PAGE = 50
DEFAULT_DAYS = 30


class ShareForm(ActionForm):
    last_turn = forms.IntegerField(min_value=1)
    outputs = forms.BooleanField(required=False)
    audience = forms.ChoiceField(choices=[("members", "members"), ("anyone", "anyone")], required=False)
    # 0 is for a link that never expires.
    days = forms.IntegerField(required=False, min_value=0, max_value=3650)

    def clean_days(self) -> int:
        days: int | None = self.cleaned_data["days"]
        return DEFAULT_DAYS if days is None else days


def replay(request: Request, pk: uuid.UUID) -> HttpResponse:
    conversation = own_conversation(request.user, pk)
    context = _preview(request, frozen.finished_path(conversation), with_outputs=True)
    context |= {"title": documents.title_of(conversation), "conversation": conversation}
    return render(request, "sharing/replay.html", context)


def share(request: Request, pk: uuid.UUID) -> HttpResponse:
    conversation = own_conversation(request.user, pk)
    allowed = SiteSettings.load().sharing
    if request.method == "POST":
        data = ShareForm(request.POST).checked()
        if not allowed:
            raise Refused(_("An admin has switched sharing off."))
        # The link ends at the turn that was previewed, whatever has been said since.
        last = get_object_or_404(conversation.turns, pk=data["last_turn"])
        turns = frozen.freeze(frozen.finished_path(conversation, last.pk), data["outputs"])
        if not turns:
            raise Refused(_("There is no finished turn to share yet."))
        conversation.shares.create(
            frozen=json.dumps(turns, ensure_ascii=False),
            is_public=data["audience"] == "anyone",
            with_outputs=data["outputs"],
            expires_at=timezone.now() + timedelta(days=data["days"]) if data["days"] else None,
        )
        messages.success(request, _("The link has been made."))
        return redirect(reverse("share", args=[pk]) + ("" if data["outputs"] else "?chosen"))
    path = frozen.finished_path(conversation)
    with_outputs = "outputs" in request.GET or "chosen" not in request.GET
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
    link = get_object_or_404(Share.objects.defer("frozen"), pk=pk, conversation__owner=request.user)
    link.delete()
    messages.success(request, _("The link has been revoked."))
    return redirect("share", link.conversation_id)


@login_not_required
def shared(request: HttpRequest, token: str) -> HttpResponse:
    if (turns := _shared_turns(request, token)) is None:
        return redirect_to_login(request.get_full_path())
    page = _page(request, turns)
    shown_turns = frozen.thaw(list(page), lambda pk: reverse("shared-file", args=[token, pk]))
    # The conversation's own title may come from another branch.
    context = {
        "title": Conversation.title_from(turns[0]["question"]),
        "shown_turns": shown_turns,
        "page": page,
    }
    return render(request, "sharing/replay.html", context)


@login_not_required
def shared_file(request: HttpRequest, token: str, pk: uuid.UUID) -> HttpResponse:
    if (turns := _shared_turns(request, token)) is None:
        return redirect_to_login(request.get_full_path())
    if all(file["id"] != str(pk) for file in frozen.files_in(turns)):
        raise Http404
    return file_response(get_object_or_404(Attachment, pk=pk))


@thread_pools.computing
def export(request: Request, pk: uuid.UUID, kind: str) -> HttpResponse:
    conversation = own_conversation(request.user, pk)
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
        case "archive":
            return download(as_archive(conversation), f"{title[:50]}.tracechat.json", "application/json")
    raise Http404


@thread_pools.computing
def upload(request: Request) -> HttpResponse:
    file: Any = request.FILES.get("file")
    imported = Conversation.of(request.user).filter(ONLY_IMPORTED).order_by("-updated_at", "pk")
    context = {"page": Paginator(imported, IMPORTS_PER_PAGE).get_page(request.GET.get("page"))}
    if file is None:
        return render(request, "sharing/import.html", context)
    try:
        conversations = import_file(request.user, file)
    except Refused as problem:
        return render(request, "sharing/import.html", context | {"problem": problem}, status=400)
    count = len(conversations)
    done = ngettext("Imported %(count)d conversation.", "Imported %(count)d conversations.", count)
    messages.success(request, done % {"count": count})
    return redirect(conversations[0] if count == 1 else "import")


def _shared_turns(request: HttpRequest, token: str) -> list[Json] | None:
    """None if the reader must sign in first."""
    if not SiteSettings.load().sharing:
        raise Http404
    link = get_object_or_404(Share.live().defer("frozen"), token=token)
    if not (link.is_public or request.user.is_authenticated):
        return None
    turns: list[Json] = json.loads(link.frozen)
    return turns


def _page(request: HttpRequest, items: list[Any]) -> "Page[Any]":
    """A mark asks for the page that has the turn at a given depth."""
    depth = number(request, "depth")
    wanted = request.GET.get("page") if depth is None else depth // TURNS_PER_PAGE + 1
    return Paginator(items, TURNS_PER_PAGE).get_page(wanted)


def _preview(request: Request, path: list[int], with_outputs: bool) -> Json:
    page = _page(request, path)
    shown_turns = frozen.thaw(frozen.freeze(list(page), with_outputs), lambda pk: reverse("file", args=[pk]))
    return {"shown_turns": shown_turns, "page": page}
