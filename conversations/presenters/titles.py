"""What people call a tool."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from conversations import toolbox
from tools.definition import BUILT_IN, title_from

BUILT_IN_TITLES = {
    "get_current_weather": _("Current weather"),
    "get_n_day_weather_forecast": _("Weather forecast"),
    "get_time": _("Local time"),
    "calculate": _("Calculator"),
    "save_note": pgettext_lazy("tool", "Save note"),
    "list_notes": _("List notes"),
}
HOSTED_TITLES = {"web_search": _("Web search"), "code_interpreter": _("Code interpreter")}


def title_of(name: str) -> str:
    """Also for a tool that has gone, or that only an imported log has."""
    tool = toolbox.registry().tools.get(name) or toolbox.hub().tools.get(name)
    if tool is None:
        return str(HOSTED_TITLES.get(name) or title_from(name) or _("Unnamed tool"))
    return str(BUILT_IN_TITLES[name]) if tool.source == BUILT_IN else tool.title or title_from(name) or name
