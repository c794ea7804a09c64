"""Markdown for text that is still growing, at a cost that is linear in its length.

The page holds finished HTML, then a marker, then the open part. A write drops the marker and what
follows it, and puts new HTML with a new marker "here"; or, when the marker was inside a long block,
"after" that block or "instead" of it. The end of a turn replaces anything that splitting got wrong.
"""

import re

from conversations.markup import formulas
from conversations.markup.masking import Masked
from conversations.presenters import highlighting
from conversations.presenters.markdown import has_fence, render

MARKER = "<!--open-->"
# An open block longer than this is not sent again; it grows by appending.
LONG_BLOCK = 600
# Up to this much text takes about a millisecond.
QUICK_CHARS = 5000
# A formula may hold blank lines. These two bound the work of finding where it ends.
LONGEST_WAIT_FOR_A_FORMULA = 3 * formulas.MAX_CHARS
MAX_FORMULA_CHECKS = 12
Write = tuple[str, str]

# The quantifiers are possessive wherever backtracking would make the time grow faster than the text.
FENCE = re.compile(r"\s*+(`{3,}+(?=[^`]*+$)|~{3,})")
LINE = re.compile(r"[^\n]*+\n|[^\n]++")
ITEM = re.compile(r"([-*+]|\d{1,9}[.)])\s")
ITEM_SO_FAR = re.compile(r"[-*+]|\d{1,9}[.)]?")
WORD_GAP = re.compile(r"[ \n。，](?=[^\W\d_])")
TABLE_HEAD = re.compile(r"[^|\n]*+\|.*+\n[ |:]*+-[ |:-]*+\n")
EMPHASIS = re.compile(r"(?<![*\s])\*(?!\*)|(?<!\*)\*(?![*\s])")
BLOCK_TAG = re.compile(r"<(p|div|ul|ol|blockquote|hr|h\d)\b")
# A block as three groups: its opening tags, its content and its closing tags.
SHELL = re.compile(
    r'((?><div class="code".*?<code>)|(?><div class="table".*?<tbody>\n)|'
    r"<[uo]l[^>]*>\n|<blockquote>\n|<p>)(.*?)"
    r"(</code></pre></div>\n|</tbody>\n</table></div>\n|</[uo]l>\n|</blockquote>\n|</p>\n)",
    re.S,
)


class MarkdownStream:
    def __init__(self) -> None:
        self._finished: list[str] = []
        self._open_html = ""
        self._rendered_length = 0
        self._start = 0  # where the open part begins in the source
        # Set while inside a long block: where it began, the lines that define it, and its closing tags.
        self._block_start = self._block_index = 0
        self._context = self._closing = ""

    @property
    def html(self) -> str:
        """For a page that opens now."""
        # Browsers move a block out of a table or a paragraph, where no write would remove it again.
        # So an open part that has one is left to the next write.
        is_misplaced = self._closing.startswith(("</tbody>", "</p>")) and BLOCK_TAG.search(self._open_html)
        return "".join([*self._finished, MARKER, "" if is_misplaced else self._open_html, self._closing])

    def is_quick(self, source: str) -> bool:
        """Whether growing to this text is little enough work for the event loop."""
        if len(self._context) + len(source) - self._start > QUICK_CHARS:
            return False
        block_start = self._block_start if self._closing else self._start
        return not has_fence(source[max(block_start, len(source) - highlighting.MAX_CHARS - QUICK_CHARS) :])

    def grow(self, source: str) -> list[Write]:
        uncut = len(self._context) + self._rendered_length - self._start
        if len(source) <= self._rendered_length + (uncut // 10 if uncut > 4 * LONG_BLOCK else 0):
            return []  # a block with nowhere to cut is sent again only as it grows by a tenth
        self._rendered_length = len(source)
        writes: list[Write] = []
        place = "here"
        fresh = ""
        if self._closing:
            end = _block_end(self._context + source[self._start :], 0)
            if end is not None:
                end = self._start + max(0, end - len(self._context))
                place, fresh = self._leave_long_block(source, end, writes)
                self._start = end
        if not self._closing:
            finished = _end_of_finished_blocks(source, self._start)
            if finished > self._start:
                fresh += self._keep(render(source[self._start : finished]))
                self._start = finished
        was_inside = bool(self._closing)
        if len(source) - self._start > LONG_BLOCK:
            fresh += self._cut(source)
        self._open_html = self._render_open(source[self._start :])
        return [*writes, (place, fresh + MARKER + self._open_html + ("" if was_inside else self._closing))]

    def _keep(self, html: str) -> str:
        self._finished.append(html)
        return html

    def _render_open(self, text: str) -> str:
        html = render(self._context + text, highlighted=False)
        if not self._closing:
            return html
        shell = SHELL.fullmatch(html)
        if shell:
            return shell[2]
        return html if text.replace("|", "").strip() else ""  # a bar alone is not yet a row

    def _leave_long_block(self, source: str, end: int, writes: list[Write]) -> Write:
        rest = self._render_open(source[self._start : end])
        closing = self._closing
        self._context = self._closing = ""
        if end - self._block_start <= highlighting.MAX_CHARS:
            del self._finished[self._block_index :]
            return "instead", self._keep(render(source[self._block_start : end]))
        writes.append(("here", rest + MARKER))
        self._keep(rest + closing)
        return "after", ""

    def _cut(self, source: str) -> str:
        """Finish as much of the open block as can no longer change."""
        text = source[self._start :]
        context, cut = _cutting_point(self._context, text)
        if not cut or _ends_in_formula(self._context + text[:cut]):
            return ""
        shell = SHELL.fullmatch(render(self._context + text[:cut], highlighted=False))
        if shell is None or (self._closing and shell[3] != self._closing):
            return ""
        html = shell[2]
        if shell[1] == "<p>":  # the parser drops the space or line break that a paragraph ends with
            html += {" ": " ", "\n": "<br />\n"}.get(text[cut - 1], "")
        if not self._closing:
            self._block_start = self._start
            self._block_index = len(self._finished)
            self._context = context
            self._closing = shell[3]
            html = shell[1] + html
        self._start += cut
        return self._keep(html)


def _cutting_point(context: str, text: str) -> tuple[str, int]:
    """The lines that the rest of the block needs ahead of it, and where that rest begins."""
    whole = (context + text).lstrip("\n")
    last_line = text.rfind("\n") + 1
    first_line = whole.partition("\n")[0]
    if FENCE.match(first_line):
        return first_line + "\n", 0 if first_line.rstrip().endswith("math") else last_line
    if head := TABLE_HEAD.match(whole):
        return head[0], last_line
    if ITEM.match(whole):
        return "", max((m.start() for m in re.finditer(rf"(?m)^{ITEM.pattern}", text)), default=0)
    if whole.startswith(">"):
        return "", last_line
    # In a paragraph: after a word or a sentence, outside emphasis, code, links and formulas.
    for gap in list(WORD_GAP.finditer(text, max(0, len(text) - 300)))[:-20:-1]:
        if _is_balanced(text[: gap.end()]):
            return "", gap.end()
    return "", 0


def _is_balanced(source: str) -> bool:
    masked = Masked(source)
    text = masked.text
    marks = [text.count("**"), len(EMPHASIS.findall(text)), text.count("~~"), text.count("`")]
    return not (masked.ends_in_formula or any(n % 2 for n in marks) or text.count("[") > text.count("]"))


def _ends_in_formula(block: str) -> bool:
    return len(block) <= LONGEST_WAIT_FOR_A_FORMULA and Masked(block).ends_in_formula


def _end_of_finished_blocks(source: str, position: int) -> int:
    while (end := _block_end(source, position)) is not None:
        position = end
    return position


def _block_end(source: str, position: int) -> int | None:
    """Where the top-level block that begins at this position ends, once that is certain."""
    if source.find("\n", position) < 0:
        return None
    first = previous = fence = ""
    is_code_block = False
    start = position
    checks = 0
    for found in LINE.finditer(source, position):
        line = found[0]
        if fence:
            if line.endswith("\n") and line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
                if is_code_block:
                    return position + len(line)
        elif line.strip():
            is_next_block = first and not line[0].isspace() and _starts_block(line, previous, first)
            if is_next_block:
                checks += 1
                if position - start > LONGEST_WAIT_FOR_A_FORMULA:
                    return position
                if checks <= MAX_FORMULA_CHECKS and not Masked(source[start:position]).ends_in_formula:
                    return position
            if not first:
                first = line
                is_code_block = bool(FENCE.match(line))
            fence = opened[1] if (opened := FENCE.match(line)) else ""
        position = position + len(line)
        previous = line
    return None


def _starts_block(line: str, previous: str, first: str) -> bool:
    if ITEM.match(line) or ITEM_SO_FAR.fullmatch(line):
        is_same_list = ITEM.match(first) and first[0].isdigit() == line[0].isdigit()
        return bool(ITEM.match(line)) and not is_same_list
    table = line.startswith("|") and "|" not in previous
    return (
        not previous.strip() or first.startswith("#") or table or line.startswith(("```", "~~~", "# ", "## "))
    )
