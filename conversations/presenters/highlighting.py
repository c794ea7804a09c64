"""Colours code in a helper process, because Pygments' patterns can backtrack for minutes."""

import html
from functools import lru_cache

from tools.helper_process import AllBusy, Helpers, TookTooLong

MAX_CHARS = 20_000
# Longer lines are data or minified, and are what most lexers are slow on.
MAX_LINE_CHARS = 1000
WAIT_SECONDS = 0.3

_helpers = Helpers(count=2, seconds=1)


def highlight(language: str, escaped: str) -> str:
    """HTML for escaped code. It stays plain where colouring is unknown, or would be slow. This blocks."""
    if len(escaped) > MAX_CHARS or max(map(len, html.unescape(escaped).split("\n"))) > MAX_LINE_CHARS:
        return escaped
    try:
        return _remembered(language, escaped)
    except AllBusy:
        return escaped


@lru_cache(maxsize=256)
def _remembered(language: str, escaped: str) -> str:
    try:
        return _helpers.run(_with_pygments, language, escaped, wait=WAIT_SECONDS)
    except TookTooLong:
        return escaped


def _with_pygments(language: str, escaped: str) -> str:
    # Imported here, since only the helper needs it.
    import pygments
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    try:
        lexer = get_lexer_by_name(language, stripnl=False)
        return pygments.highlight(html.unescape(escaped), lexer, HtmlFormatter(nowrap=True))
    except Exception:  # an unknown language, or a fault in its lexer
        return escaped
