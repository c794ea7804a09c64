"""The words of a rendered answer that may be marked: all but code, formulas and links."""

import html
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

# The renderer has escaped everything else, so each of these is its own.
MARKUP = re.compile(r"(<pre\b.*?</pre>|<code\b.*?</code>|<math\b.*?</math>|<a\b.*?</a>|<[^>]*>)", re.S)
LEFT_OUT = re.compile(r"<(?:pre|code|math|a|img)\b")
STAND_IN = "\ufffc"
Span = tuple[int, int]


class Prose:
    def __init__(self, markup: str) -> None:
        # Text and tags take turns.
        self.parts = MARKUP.split(markup)
        self.pieces = [
            _text_of_tag(part) if index % 2 else html.unescape(part) for index, part in enumerate(self.parts)
        ]
        for index in range(2, len(self.parts), 2):  # a table's row is one sentence
            if self.parts[index - 1] in ("</td>", "</th>"):
                self.pieces[index] = "|"
        self.text = "".join(self.pieces)

    def marked(self, spans: Iterable[tuple[Span, str]]) -> str:
        """The markup, with each span of `text` in its opening tag. One that crosses a tag starts there."""
        starts = [0]
        for piece in self.pieces:
            starts.append(starts[-1] + len(piece))
        in_piece = defaultdict(list)
        for (start, end), opening in spans:
            index = bisect_right(starts, end - 1) - 1
            in_piece[index].append(((max(0, start - starts[index]), end - starts[index]), opening))
        parts = list(self.parts)
        for index, own in in_piece.items():
            parts[index] = with_spans(self.pieces[index], own)
        return "".join(parts)


def with_spans(text: str, spans: Iterable[tuple[Span, str]]) -> str:
    """Plain text as HTML. The spans are in order."""
    parts = []
    position = 0
    for (start, end), opening in spans:
        parts += [html.escape(text[position:start]), opening, html.escape(text[start:end]), "</span>"]
        position = end
    return "".join([*parts, html.escape(text[position:])])


def _text_of_tag(tag: str) -> str:
    return STAND_IN if LEFT_OUT.match(tag) else ""
