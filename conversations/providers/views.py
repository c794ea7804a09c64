import re

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from conversations.llm.errors import Cause, ProviderError
from conversations.llm.request import Json
from conversations.models import Assistant, Provider
from conversations.models.transactions import writing
from conversations.presenters.wording import CAUSES
from conversations.providers import probe
from conversations.providers.forms import AssistantForm, ProviderForm
from conversations.providers.presets import PRESETS
from conversations.runtime import service
from conversations.web import thread_pools
from conversations.web.http import Request

for_admins = permission_required("conversations.change_provider", raise_exception=True)


@for_admins
def index(request: Request) -> HttpResponse:
    current = Prefetch("assistants", Assistant.objects.filter(archived_at=None))
    providers = Provider.objects.prefetch_related(current).order_by("-pk")
    context = {
        "providers": [each for each in providers if each.is_available],
        "default": next(iter(Assistant.available()), None),
        "archived": Assistant.objects.exclude(archived_at=None).order_by("-archived_at"),
    }
    return render(request, "providers/index.html", context)


@thread_pools.waiting
@for_admins
def provider(request: Request, pk: int | None = None) -> HttpResponse:
    """Every button posts in the background, so a typed key never has to come back in a page."""
    instance = _stored_provider(pk) if pk else Provider(**PRESETS[0]._asdict())
    form = ProviderForm(request.POST or None, instance=instance)
    action = request.POST.get("action")
    if request.method != "POST":
        return render(request, "providers/provider.html", {"form": form, "presets": PRESETS})
    needs_model = action == "test" or (action == "save" and not pk)
    if form.is_valid() and needs_model and not form.cleaned_data["model"]:
        form.add_error("model", _("Choose a model, or type its name."))
    if form.errors:
        return render(request, "providers/report.html", {"form": form})
    if action == "save":
        return _save(form)
    model = form.cleaned_data["model"] if action == "test" else ""
    return render(request, "providers/report.html", _probe(instance, model))


@for_admins
def assistant(request: Request, pk: int | None = None) -> HttpResponse:
    form = AssistantForm(request.POST or None, instance=get_object_or_404(Assistant, pk=pk) if pk else None)
    if form.is_valid():
        form.instance.archived_at = None
        with writing():
            if form.save().is_default:
                Assistant.objects.exclude(pk=form.instance.pk).update(is_default=False)
        messages.success(request, _("Saved."))
        return redirect("models")
    return render(request, "providers/assistant.html", {"form": form})


@thread_pools.waiting
@for_admins
@require_POST
def try_assistant(request: Request) -> HttpResponse:
    chosen = request.POST.get("provider", "")
    real = Provider.objects.exclude(kind=Provider.Kind.DEMO).filter(archived_at=None)
    found = real.filter(pk=chosen).first() if chosen.isdecimal() else None
    if found is None:
        report = {"problem": _("Choose a provider that is not the offline demo.")}
    elif request.POST.get("action") == "test":
        report = _probe(found, Assistant(model=request.POST.get("model", "")).model_id)
    else:
        report = _probe(found, "")
    return render(request, "providers/report.html", report)


@for_admins
@require_POST
def delete_provider(request: Request, pk: int) -> HttpResponse:
    with writing():
        _stored_provider(pk).archive()
    return HttpResponseClientRedirect(reverse("models"))


@for_admins
@require_POST
def archive_assistant(request: Request, pk: int) -> HttpResponse:
    get_object_or_404(Assistant, pk=pk).archive()
    return HttpResponseClientRedirect(reverse("models"))


def _stored_provider(pk: int) -> Provider:
    return get_object_or_404(Provider, pk=pk, kind=Provider.Kind.STORED, archived_at=None)


def _save(form: ProviderForm) -> HttpResponse:
    with writing():
        saved = form.save()
        model = form.cleaned_data["model"]
        if not model or saved.assistants.filter(model=model, archived_at=None).exists():
            return HttpResponseClientRedirect(reverse("models"))
        taken = Assistant.objects.filter(name=model[:100], archived_at=None).exists()
        name = f"{model[:70]} ({saved.name[:15]} {saved.pk})" if taken else model[:100]
        added = Assistant.objects.create(name=name, provider=saved, model=model)
    return HttpResponseClientRedirect(f"/?assistant={added.pk}")


def _probe(provider: Provider, model: str) -> Json:
    """Test the model, or without one list the models."""
    try:
        if not model:
            return {"models": service.wait_for(probe.list_models(provider.endpoint()))}
        called, said = service.wait_for(probe.try_tool_call(provider.endpoint(), model))
    except ProviderError as error:
        return {"problem": CAUSES[error.cause], "advice": _advice(error, provider), "detail": error.message}
    if called:
        return {
            "success": _("It works: the model called a tool and answered from its result."),
            "detail": said[:300],
        }
    advice = _(
        "Choose a model that supports tools. llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice."
    )
    return {
        "problem": _("The model replied, but made no usable tool call."),
        "advice": advice,
        "detail": said[:300],
    }


def _advice(error: ProviderError, provider: Provider) -> str:
    if error.cause is Cause.NOT_FOUND and provider.wire_format == "responses":
        return _("Check the model's name and the base URL. Many servers offer only Chat Completions.")
    if error.cause is Cause.REFUSED and re.search("tool|function", error.message, re.IGNORECASE):
        return _("This model may not support tools on this API. Try the other API, or another model.")
    return {
        Cause.KEY: _("Check that the key is whole, and belongs to this provider and region."),
        Cause.NOT_FOUND: _("Check the model's name, and the base URL, which usually ends in /v1."),
        Cause.UNREACHABLE: _("Check the base URL, and that this server can reach it."),
    }.get(error.cause, "")
