"""What every page is dressed in: the site's name and logo, and the shared styles."""

from django import template
from django.contrib.auth.models import User
from django.db import DatabaseError

from conversations.models import SiteSettings

STYLES = [
    f"css/{name}.css"
    for name in ("base", "icons", "controls", "turn", "trace", "values", "prose", "diagrams", "sources")
]
# The pages of /settings/, each with the permission that it needs.
SETTINGS_PAGES = {
    "settings": "conversations.change_sitesettings",
    "models": "conversations.change_provider",
    "prices": "conversations.change_price",
}
register = template.Library()


@register.simple_tag(takes_context=True)
def look(context: template.Context) -> str:
    """A tag, since error pages and exported files are drawn without a request."""
    context["shared_styles"] = STYLES
    try:
        context["branding"] = SiteSettings.load()
    except DatabaseError:  # the page that says so needs a name too
        context["branding"] = SiteSettings()
    return ""


@register.filter
def has_settings(user: User) -> bool:
    return any(map(user.has_perm, SETTINGS_PAGES.values()))
