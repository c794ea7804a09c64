from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from conversations.llm import catalogue
from conversations.llm.errors import ProviderError
from conversations.llm.request import USUAL_MAX_TOOLS, Json
from conversations.models import Assistant, Provider
from conversations.models.transactions import writing
from conversations.presenters import notices
from conversations.providers import reports
from conversations.providers.assistant_form import AssistantForm
from conversations.providers.presets import PRESETS
from conversations.providers.provider_form import ProviderForm
from conversations.runtime import service
from conversations.web import thread_pools
from conversations.web.http import Request

for_admins = permission_required("conversations.change_provider", raise_exception=True)


@for_admins
def index(request: Request) -> HttpResponse:
    current = Prefetch("assistants", Assistant.objects.filter(archived_at=None))
    providers = Provider.objects.prefetch_related(current).order_by("-pk")
    available = Assistant.available()
    context = {
        "section": "models",
        "notices": notices.about(available, request.user),
        "providers": [each for each in providers if each.is_available],
        "default": next(iter(available), None),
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
        return _save(request, form)
    if action == "test":
        report = reports.of_test(Assistant(provider=instance, model=form.cleaned_data["model"]), request.user)
    else:
        report = reports.of_models(instance)
    return render(request, "providers/report.html", report)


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
    return render(request, "providers/assistant.html", {"form": form, "most_tools": USUAL_MAX_TOOLS})


@thread_pools.waiting
@for_admins
@require_POST
def try_assistant(request: Request) -> HttpResponse:
    chosen = request.POST.get("provider", "")
    real = Provider.objects.exclude(kind=Provider.Kind.DEMO).filter(archived_at=None)
    found = real.filter(pk=chosen).first() if chosen.isdecimal() else None
    report: Json
    if found is None:
        report = {"problem": _("Choose a provider that is not the offline demo.")}
    elif request.POST.get("action") == "test":
        form = AssistantForm.for_a_test(request.POST)
        report = reports.of_test(form.instance, request.user) if form.is_valid() else {"form": form}
    else:
        report = reports.of_models(found)
    return render(request, "providers/report.html", report)


@thread_pools.waiting
@for_admins
@require_POST
def refresh_notices(request: Request) -> HttpResponse:
    """An admin's page asks for this, in the background, when a provider's list of models is a day old."""
    providers = {assistant.provider for assistant in Assistant.available()}
    for stale in [each for each in providers if each.has_stale_catalogue]:
        try:
            stale.remember_catalogue(service.wait_for(catalogue.fetch(stale.endpoint(), seconds=5)))
        except ProviderError:
            stale.remember_catalogue(None)
    context = {"notices": notices.about(Assistant.available(), request.user)}
    return render(request, "partials/model_notices.html", context)


@for_admins
@require_POST
def delete_provider(request: Request, pk: int) -> HttpResponse:
    with writing():
        _stored_provider(pk).archive()
    messages.success(request, _("Deleted."))
    return HttpResponseClientRedirect(reverse("models"))


@for_admins
@require_POST
def archive_assistant(request: Request, pk: int) -> HttpResponse:
    get_object_or_404(Assistant, pk=pk).archive()
    messages.success(request, _("Archived."))
    return HttpResponseClientRedirect(reverse("models"))


def _stored_provider(pk: int) -> Provider:
    return get_object_or_404(Provider, pk=pk, kind=Provider.Kind.STORED, archived_at=None)


def _save(request: Request, form: ProviderForm) -> HttpResponse:
    if form.instance.pk:
        form.save()
        messages.success(request, _("Saved."))
        return HttpResponseClientRedirect(reverse("models"))
    with writing():
        saved = form.save()
        model = form.cleaned_data["model"]
        taken = Assistant.objects.filter(name=model[:100], archived_at=None).exists()
        name = f"{model[:70]} ({saved.name[:15]} {saved.pk})" if taken else model[:100]
        added = Assistant.objects.create(name=name, provider=saved, model=model)
    messages.success(request, _("Saved."))
    return HttpResponseClientRedirect(f"/?assistant={added.pk}")
