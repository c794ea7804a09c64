"""The Markdown parser, within bounds: a few kinds of text cost it far more time or memory than their size."""

import html
import re
from functools import cache

import comrak

from conversations.markup.masking import Masked
from tools.helper_process import AllBusy, Helpers, TookTooLong

# The parser holds the interpreter's lock, so longer texts go to another process.
MAX_CHARS_IN_PROCESS = 20_000
WAIT_SECONDS = 10
# Short rows are padded to the header's width, so a small text could ask for millions of cells.
SPARE_CELLS = 10_000
LINE_END = re.compile(r"\r\n|\r|\n")

_helpers = Helpers(count=2, seconds=2)


def to_html(source: str) -> str:
    """Raw HTML is escaped. A text that takes too long is shown as it was written."""
    if len(source) <= MAX_CHARS_IN_PROCESS:
        return _parse(source)
    try:
        return _helpers.run(_parse, source, wait=WAIT_SECONDS)
    except (TookTooLong, AllBusy):
        return f"<pre><code>{html.escape(source)}</code></pre>\n"


def _parse(source: str) -> str:
    masked = Masked(source)
    extensions = _extensions(tables=_most_cells(masked.text) <= len(source) + SPARE_CELLS)
    markup = comrak.render_markdown(masked.text, extension_options=extensions, render_options=_options())
    return masked.restore(markup)


@cache
def _extensions(tables: bool) -> comrak.ExtensionOptions:
    extensions = comrak.ExtensionOptions()
    extensions.table = tables
    extensions.strikethrough = True
    extensions.autolink = True
    extensions.tasklist = True
    extensions.cjk_friendly_emphasis = True
    return extensions


@cache
def _options() -> comrak.RenderOptions:
    options = comrak.RenderOptions()
    options.escape = True
    options.hardbreaks = True
    return options


def _most_cells(source: str) -> int:
    """An upper bound, as if every line under a row of hyphens and bars were as wide as it."""
    if "|" not in source:
        return 0
    cells = columns = 0
    for line in LINE_END.split(source):
        if not line.strip(" \t"):
            columns = 0
        elif "|" in line and not line.strip(" \t\v\f>|:-"):
            columns = max(columns, line.count("|"))
        cells += columns
    return cells
