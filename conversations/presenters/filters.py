import html

from django import template
from django.utils.html import strip_tags

from conversations.presenters import markdown, sequence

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


@register.filter
def as_plain_text(source: str) -> str:
    return html.unescape(strip_tags(markdown.render(source, highlighted=False)))


register.filter("arrows", sequence.arrows)
