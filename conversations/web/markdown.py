"""Markdown to HTML that can run nothing and load nothing."""

import html
import re
from functools import lru_cache

import comrak
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

# Highlighting takes about 2 µs a character, on the event loop.
MAX_HIGHLIGHT_CHARS = 20_000

_extensions = comrak.ExtensionOptions()
_extensions.table = _extensions.strikethrough = _extensions.autolink = _extensions.tasklist = True
_extensions.cjk_friendly_emphasis = True
_options = comrak.RenderOptions()
_options.escape = _options.hardbreaks = True

# Raw HTML has been escaped, so every tag that these match was written by the renderer.
CODE = re.compile(r'<pre><code(?: class="language-([^"]*)")?>([^<]*)</code></pre>')
LINK = re.compile(r'<a href="([^"]*)"[^>]*>(.*?)</a>', re.S)
IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
BARE_LINK_END = re.compile(r"[，。；：！？、）】」”]")


def render(source: str, highlighted: bool = True) -> SafeString:
    result = comrak.render_markdown(source, extension_options=_extensions, render_options=_options)
    if "<img" in result or "<a " in result:
        # An image would send its address, and any chat text planted in it, to another host unasked.
        result = IMAGE.sub(lambda m: _anchor(m[1], f"🖼 {m[2] or m[1]}"), LINK.sub(_link, result))
    if "<pre>" in result:
        result = CODE.sub(lambda match: _code(match[1] or "", match[2], highlighted), result)
    if "<table>" in result:
        result = result.replace("<table>", '<div class="table" tabindex="0"><table>')
        result = result.replace("</table>", "</table></div>")
    if "<input" in result:
        result = re.sub(r"<input ([^>]*)>", lambda m: "☑" if "checked=" in m[1] else "☐", result)
    return SafeString(result)


def _link(match: re.Match[str]) -> str:
    address, label = match[1], IMAGE.sub(r"🖼 \2", match[2])
    if label.startswith("http") and (end := BARE_LINK_END.search(label)) and "<" not in label:
        bare = label[: end.start()]  # Chinese puts no space after an address
        return _anchor(bare, bare) + label[end.start() :]
    return _anchor(address, label)


def _anchor(address: str, label: str) -> str:
    if not address.lower().startswith(("http://", "https://", "mailto:")):
        return label
    return f'<a href="{address}" target="_blank" rel="noopener noreferrer nofollow">{label}</a>'


def _code(language: str, escaped: str, highlighted: bool) -> str:
    if highlighted and language and len(escaped) <= MAX_HIGHLIGHT_CHARS:
        escaped = _highlight(language, escaped)
    header = f'<header><span>{language}</span><button type="button" data-copy>{_("Copy")}</button></header>'
    return f'<div class="code" data-copyable>{header}<pre tabindex="0"><code>{escaped}</code></pre></div>'


@lru_cache(maxsize=128)
def _highlight(language: str, escaped: str) -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escaped
    return highlight(html.unescape(escaped), lexer, HtmlFormatter(nowrap=True))
