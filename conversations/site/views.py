from django.contrib import messages
from django.contrib.auth.decorators import login_not_required, permission_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from conversations.llm.request import Json
from conversations.models import Assistant, Price, SiteSettings, ToolCall
from conversations.models.transactions import writing
from conversations.presenters.look import SETTINGS_PAGES
from conversations.site.forms import CurrencyForm, PriceFormSet, SiteForm
from conversations.web.http import Request

PRICES_PER_PAGE = 50


def general(request: Request) -> HttpResponse:
    """Or the first page of the settings that this person may change."""
    page = next((page for page, needed in SETTINGS_PAGES.items() if request.user.has_perm(needed)), None)
    if page is None:
        raise PermissionDenied
    if page != "settings":
        return redirect(page)
    form = SiteForm(request.POST or None, request.FILES or None, instance=SiteSettings.load())
    if form.is_valid():
        SiteSettings.objects.update(**form.changes())
        messages.success(request, _("Saved."))
        return redirect("settings")
    return render(request, "site/general.html", {"form": form, "section": "general"})


@permission_required(SETTINGS_PAGES["prices"], raise_exception=True)
def prices(request: Request) -> HttpResponse:
    page = Paginator(_prices_and_unpriced_models(), PRICES_PER_PAGE).get_page(request.GET.get("page"))
    currency = CurrencyForm(request.POST or None, instance=SiteSettings.load())
    rows = PriceFormSet(request.POST or None, initial=None if request.POST else list(page))
    if currency.is_valid() and rows.is_valid():
        with writing():
            SiteSettings.objects.update(currency=currency.cleaned_data["currency"])
            for row in rows:
                row.save()
        messages.success(request, _("Saved."))
        return redirect(request.get_full_path())
    context = {"currency": currency, "rows": rows, "page": page, "section": "prices"}
    return render(request, "site/prices.html", context)


@login_not_required
def logo(request: HttpRequest, digest: str) -> HttpResponse:
    site = get_object_or_404(SiteSettings, logo_digest=digest)
    headers = {
        "Cache-Control": "public, max-age=31536000, immutable",
        # An SVG that is opened by itself could otherwise run a script.
        "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    }
    return HttpResponse(bytes(site.logo), content_type=site.logo_type, headers=headers)


def _prices_and_unpriced_models() -> list[Json]:
    in_use = {each.model_id for each in Assistant.available() if not each.provider.is_demo}
    in_use |= set(ToolCall.values_in_use("model")[:100]) - {"offline-demo"}
    rows: dict[str, Json] = {model: {"model": model} for model in in_use}
    for price in Price.objects.all():
        amounts = {name: f"{getattr(price, name).normalize():f}" for name in ("input", "output")}
        rows[price.model] = {"model": price.model, **amounts}
    return [rows[model] for model in sorted(rows)]
