"""Markdown to HTML that can run nothing and load nothing."""

import re
import time

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from conversations.presenters import commonmark
from conversations.presenters.highlighting import highlight

# After this long, the rest of a text's code blocks stay plain.
HIGHLIGHT_SECONDS = 2

# Raw HTML has been escaped, so every tag that these match was written by the renderer.
CODE = re.compile(r'<pre><code(?: class="language-([^"]*)")?>([^<]*)</code></pre>')
LINK = re.compile(r'<a href="([^"]*)"[^>]*>(.*?)</a>', re.S)
IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
BARE_LINK_END = re.compile(r"[，。；：！？、）】」”]")


def render(source: str, highlighted: bool = True) -> SafeString:
    """A long text, or one with code to highlight, waits for a helper process: not for the event loop."""
    result = commonmark.to_html(source)
    if "<img" in result or "<a " in result:
        # An image would send its address, and any chat text planted in it, to another host unasked.
        result = IMAGE.sub(lambda m: _anchor(m[1], f"🖼 {m[2] or m[1]}"), LINK.sub(_link, result))
    if "<pre>" in result:
        deadline = time.monotonic() + HIGHLIGHT_SECONDS if highlighted else 0
        result = CODE.sub(lambda match: _code(match[1] or "", match[2], deadline), result)
    if "<table>" in result:
        result = result.replace("<table>", '<div class="table" tabindex="0"><table>')
        result = result.replace("</table>", "</table></div>")
    if "<input" in result:
        result = re.sub(r"<input ([^>]*)>", lambda m: "☑" if "checked=" in m[1] else "☐", result)
    return SafeString(result)


def has_fence(source: str) -> bool:
    return "```" in source or "~~~" in source


def _link(match: re.Match[str]) -> str:
    address = match[1]
    label = IMAGE.sub(r"🖼 \2", match[2])
    if label.startswith("http") and (end := BARE_LINK_END.search(label)) and "<" not in label:
        bare = label[: end.start()]  # Chinese puts no space after an address
        return _anchor(bare, bare) + label[end.start() :]
    return _anchor(address, label)


def _anchor(address: str, label: str) -> str:
    if not address.lower().startswith(("http://", "https://", "mailto:")):
        return label
    return f'<a href="{address}" target="_blank" rel="noopener noreferrer nofollow">{label}</a>'


def _code(language: str, escaped: str, deadline: float) -> str:
    if language and time.monotonic() < deadline:
        escaped = highlight(language, escaped)
    header = f'<header><span>{language}</span><button type="button" data-copy>{_("Copy")}</button></header>'
    return f'<div class="code" data-copyable>{header}<pre tabindex="0"><code>{escaped}</code></pre></div>'
