import html
from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html, strip_tags
from django.utils.safestring import SafeString

from conversations.models import flags
from conversations.presenters import markdown, sequence, titles

register = template.Library()


@register.filter
def duration(ms: float | None) -> str:
    if not isinstance(ms, int | float):
        return ""
    if ms < 999.5:
        return f"{ms:.0f} ms" if ms >= 1 else "<1 ms"
    return f"{ms / 1000:.1f} s" if ms < 600_000 else f"{ms / 60_000:.0f} min"


@register.filter
def whole(number: float | None) -> str:
    """For attributes: never localised, and empty when unknown."""
    return f"{number:.0f}" if isinstance(number, int | float) else ""


@register.filter
def grouped(number: float | None) -> str:
    return f"{number:,.0f}" if isinstance(number, int | float) else "—"


@register.filter(expects_localtime=True)
def moment(time: datetime) -> str:
    """As short as a list allows: the time for today, and otherwise the date too."""
    today = timezone.localdate()
    if time.date() == today:
        return f"{time:%H:%M}"
    return f"{time:%m-%d %H:%M}" if time.year == today.year else f"{time:%Y-%m-%d}"


@register.filter
def as_plain_text(source: str) -> str:
    return html.unescape(strip_tags(markdown.render(source, highlighted=False)))


@register.filter
def flag_label(name: str) -> str:
    return str(flags.LABELS[name])


@register.filter
def flag_reason(name: str) -> str:
    return str(flags.REASONS[name])


@register.simple_tag
def named(name: str) -> SafeString:
    """The attributes of a control that shows only an icon."""
    return format_html('aria-label="{0}" title="{0}"', name)


register.filter("arrows", sequence.arrows)
register.filter("tool_title", titles.title_of)
