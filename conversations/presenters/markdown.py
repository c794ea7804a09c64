"""Markdown to HTML that can run nothing and load nothing."""

import html
import re
import time

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from conversations.markup import commonmark
from conversations.presenters.highlighting import highlight
from conversations.presenters.marks import Marks
from conversations.sources.marks import Mark

# After this long, the rest of a text's code blocks stay plain.
HIGHLIGHT_SECONDS = 2

# Raw HTML has been escaped, so every tag that these match was written by the renderer.
CODE = re.compile(r'<pre><code(?: class="language-([^"]*)")?>([^<]*)</code></pre>')
LINK = re.compile(r'<a href="([^"]*)"[^>]*>(.*?)</a>', re.S)
IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
TABLE = re.compile(r"<table>.*?</table>", re.S)
TAG_IN_CELL = re.compile(
    r"<code[^>]*>[^<]*</code>|&lt;(/?br ?/?|[uo]l&gt; *&lt;li|/li&gt; *&lt;(?:li|/[uo]l))&gt;", re.I
)


def render(source: str, highlighted: bool = True, marks: list[Mark] | None = None) -> SafeString:
    """A long text, or one with code to highlight, waits for a helper process: not for the event loop."""
    result = commonmark.to_html(source)
    if marks:
        result = Marks(marks).in_prose(result)
    if "<img" in result or "<a " in result:
        # An image would send its address, and any chat text planted in it, to another host unasked.
        result = IMAGE.sub(lambda m: _anchor(m[1], f"🖼 {m[2] or m[1]}"), LINK.sub(_link, result))
    if "<pre>" in result:
        deadline = time.monotonic() + HIGHLIGHT_SECONDS if highlighted else 0
        result = CODE.sub(lambda match: _code(match[1] or "", match[2], deadline), result)
    if "<table>" in result:
        result = TABLE.sub(_table, result)
    if "<input" in result:
        result = re.sub(r"<input ([^>]*)>", lambda m: "☑" if "checked=" in m[1] else "☐", result)
    return SafeString(result)


def has_fence(source: str) -> bool:
    return "```" in source or "~~~" in source


def _link(match: re.Match[str]) -> str:
    return _anchor(match[1], IMAGE.sub(r"🖼 \2", match[2]))


def _table(match: re.Match[str]) -> str:
    return f'<div class="table" tabindex="0">{TAG_IN_CELL.sub(_tag_in_cell, match[0])}</div>'


def _tag_in_cell(match: re.Match[str]) -> str:
    """Markdown gives a cell no line breaks and no lists, so models write them in HTML."""
    tags = re.findall("[a-z]+", html.unescape(match[1] or "").lower())
    if not tags:
        return match[0]
    if tags[-1] == "li":
        return "<br>• " if tags[0] == "li" else "• "
    return "<br>"


def _anchor(address: str, label: str) -> str:
    if not address.lower().startswith(("http://", "https://", "mailto:")):
        return label
    return f'<a href="{address}" target="_blank" rel="noopener noreferrer nofollow">{label}</a>'


def _code(language: str, escaped: str, deadline: float) -> str:
    if language and time.monotonic() < deadline:
        escaped = highlight(language, escaped)
    copy = f'<button type="button" class="quiet" data-copy>{_("Copy")}</button>'
    header = f"<header><span>{language}</span>{copy}</header>"
    return f'<div class="code" data-copyable>{header}<pre tabindex="0"><code>{escaped}</code></pre></div>'
