"""Tells LaTeX from prices and escaped brackets, and turns it into MathML."""

import html
import re
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from math_core import LatexError, LatexToMathML

MAX_CHARS = 4000
MAX_CHARS_BETWEEN_DOLLARS = 300
# The converter recurses, and a deep enough formula would crash the process.
MAX_DEPTH = 30
MAX_COMMANDS = 400

OPENER = r"\$\$?|\\[(\[]|\\begin\{(?:equation|align|aligned|gather|multline|cases|array|[pbvBV]?matrix)\*?\}"
CLOSERS = {"$": "$", "$$": "$$", r"\(": r"\)", r"\[": r"\]"}
LINE_START = re.compile(r"(?:\A|\n)[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?\Z")
LINE_END = re.compile(r"[ \t\r]*+(?:\n|\Z)")
BLANK_LINE = re.compile(r"\n[ \t\r>]*+\n")
QUOTE_MARKS = re.compile(r"\n[ \t]*+>(?: ?>)*+")
COMMAND = re.compile(r"\\[a-zA-Z{%$,]")
RELATION = re.compile(r"[\^=<>]|_[{\w]")
PROSE = re.compile(r"\b[a-zA-Z]{2,}+ [a-zA-Z]{2}| (?:and|or|to|vs|per|for|now) |[，。；：！？、（）]|\*\*")
PLAIN_SYMBOLS = re.compile(r"[A-Za-z0-9α-ωΑ-Ω(\[|+-][A-Za-z0-9α-ωΑ-Ω ()\[\]|+*/,.:'!%°×·-]*+")
MACRO = re.compile(r"\\([gex]?def|let|[a-z]*command|Declare[A-Za-z]*)(?![A-Za-z])")
ATTRIBUTE = re.compile(r' (style|id)="([^"<>]*+)"(?=[^<>]*+>)')


class Formula(NamedTuple):
    end: int
    # Empty while the closing delimiter has not come.
    latex: str
    is_block: bool


def read(source: str, start: int, opener: str) -> Formula | None:
    """The formula that this opening delimiter begins, if it begins one."""
    text = _reach(source, start, opener)
    is_block = opener not in ("$", r"\(")
    is_certain = _is_certain(source, start, opener)
    closer = _closer(opener)
    length = _find_closer(text, opener)
    if length < 0:
        paragraph = BLANK_LINE.split(text, maxsplit=1)[0].rstrip()
        return Formula(start + len(paragraph), "", is_block) if is_certain else None
    end = start + length + len(closer)
    latex = text[len(opener) : length] if opener in CLOSERS else text[: length + len(closer)]
    if "`" in latex or not latex.strip():
        return None
    if not (is_certain or _reads_as_one(opener, latex, source[start - 1 : start], source[end : end + 1])):
        return None
    return Formula(end, QUOTE_MARKS.sub("\n", latex) if _is_quoted(source, start) else latex, is_block)


def may_close_later(source: str, start: int, opener: str) -> bool:
    """Whether more text could still make a formula of this opening delimiter."""
    text = _reach(source, start, opener)
    return start + len(text) == len(source) and _find_closer(text, opener) < 0


def to_html(latex: str, is_block: bool, source: str) -> str:
    """MathML, or the source as it was written if it does not parse."""
    if latex and _is_shallow(latex):
        try:
            mathml = _converter().convert_with_local_state(_as_meant(latex), displaystyle=is_block)
            return ATTRIBUTE.sub(_allowed_attribute, mathml)
        except LatexError:
            pass
    return f'<code class="formula">{html.escape(source)}</code>'


def _closer(opener: str) -> str:
    return CLOSERS.get(opener) or opener.replace("begin", "end")


def _find_closer(text: str, opener: str) -> int:
    return text.replace("\\$", "  ").find(_closer(opener), len(opener))


def _reach(source: str, start: int, opener: str) -> str:
    """The text in which the formula would have to end."""
    if opener == "$":
        return source[start : start + MAX_CHARS_BETWEEN_DOLLARS].partition("\n")[0]
    text = source[start : start + MAX_CHARS]
    may_have_gaps = LINE_END.match(source, start + len(opener)) or _is_certain(source, start, opener)
    if "\n" in text and not may_have_gaps and (blank := BLANK_LINE.search(text)):
        return text[: blank.start()]
    return text


def _is_certain(source: str, start: int, opener: str) -> bool:
    """An environment that begins a line, or a delimiter that has one to itself."""
    if opener == "$" or (opener in CLOSERS and not LINE_END.match(source, start + len(opener))):
        return False
    return bool(LINE_START.search(source, max(0, start - 40), start))


def _is_quoted(source: str, start: int) -> bool:
    return source[max(0, start - 200) : start].rpartition("\n")[2].lstrip().startswith(">")


def _reads_as_one(opener: str, latex: str, before: str, after: str) -> bool:
    """`$5 or $10`, a restaurant's `$$` and an escaped `\\[1\\]` have the delimiters too."""
    if opener == "$":
        touches_a_word = any(each.isascii() and each.isalnum() for each in (before, after))
        if touches_a_word or latex[0].isspace() != latex[-1].isspace() or latex.endswith("\\"):
            return False
    if COMMAND.search(latex):
        return True
    if PROSE.search(latex) or latex.lstrip().startswith((")", ",", "$")):
        return False
    if RELATION.search(latex):
        return True
    if opener == r"\[":  # an escaped bracket has no space inside it
        return latex[0].isspace()
    if opener == r"\(":
        return not re.fullmatch(r"[a-z]{4,}|[\u4e00-\u9fff]+", latex)
    symbols = latex if opener == "$" else latex.strip()
    is_two_cells = "|" in symbols.split()
    return bool(PLAIN_SYMBOLS.fullmatch(symbols)) and not (is_two_cells or symbols.endswith(tuple("(/,-")))


def _is_shallow(latex: str) -> bool:
    depths = accumulate(1 if brace == "{" else -1 for brace in re.findall(r"(?<!\\)[{}]", latex))
    if MACRO.search(latex):  # it could grow to any depth
        return False
    return (
        len(latex) <= MAX_CHARS and latex.count("\\") <= MAX_COMMANDS and max(depths, default=0) <= MAX_DEPTH
    )


def _as_meant(latex: str) -> str:
    """Models write `50%`, which is no comment, and rows without an environment round them."""
    latex = re.sub(r"(?<!\\)%", r"\\%", latex)
    if r"\begin" not in latex and r"\\" in latex:
        environment = "align*" if "&" in latex else "gather*"
        latex = rf"\begin{{{environment}}}{latex}\end{{{environment}}}"
    if r"\tag" in latex and not re.search(r"\\begin\{(equation|align|gather)\*?\}", latex):
        latex = rf"\begin{{equation}}{latex}\end{{equation}}"
    return latex


def _allowed_attribute(match: re.Match[str]) -> str:
    """Pages allow no inline styles, so prose.css picks out those that lay a formula out."""
    return f' data-style="{match[2]}"' if match[1] == "style" else ""


@cache
def _converter() -> LatexToMathML:
    return LatexToMathML(fancy_error=False, allow_unreliable_rendering=True, max_expansions=MAX_COMMANDS)
