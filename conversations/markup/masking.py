"""Hides from the Markdown parser what it would misread: formulas, bare addresses, `3~5` and `2*3*4`.

Each is swapped for a placeholder, and put back in the parser's HTML. Where that turns out to be code, it
is put back as it was written.
"""

import html
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from conversations.markup import formulas

# Unicode keeps these two for a program's own use.
OPEN = "\ufdd0"
CLOSE = "\ufdd1"
MAX_CODE_SPAN_CHARS = 4000

SUSPECT = re.compile(r"[~$\\*<_|]|://|\]:|www\.|```math")
FORGED_OPEN = re.compile(rf"{OPEN}|&#(?:x0*fdd0|0*64976);", re.IGNORECASE)
PYTHON_NAMES = (
    "init|main|name|all|file|dict|class|str|repr|call|doc|new|slots|pycache|future|version|tests|proto"
)
URL_CHARACTERS = r"[A-Za-z0-9._~:/?#@!$&'*+,;=%-]"
# Chinese puts no space after an address, so this stops at its words. Accented letters belong to one.
ADDRESS = rf"""
    (?<![A-Za-z0-9@./])(?:(?:https?|ftp)://|www\.)(?:[A-Za-z0-9]|\[[0-9a-f:]++\])[A-Za-z0-9.:@_-]*+/?
    (?:{URL_CHARACTERS} | [\u00c0-\u024f] | (?<=[A-Za-z0-9])/\w++ | \([\w%.,+-]*+\) | \[[\w]*+\])*+
"""
WORDS_IN_ADDRESS = re.compile(rf"(?:\w++(?:{URL_CHARACTERS}|\(\w*+\))*+)++")
# A line such as "[1]: address" would vanish, and change text that has already streamed. So it stays text.
TOKEN = re.compile(
    rf"""
    (?=[`~$\\*<\]:_hfw])
    (?:
        (?P<run> `++ | ~~++ )
      | (?P<formula> {formulas.OPENER} )
      | (?P<path> (?<=\b[A-Za-z]):\\(?![\\(\[])[^\s`|*]*+ | (?<!\S)\\\\[\w.-]++\\(?!\\)[^\s`|*]*+ )
      | (?P<explicit> \\[^\w\s] | \]\([ ]*+(?:<[^<>\n]*+>|(?:[^\s()]|\([^\s()]*+\)){{0,2000}}+(?=[\s)]))
            | <[a-z]++:[^\s<>]*+> )
      | (?P<address> {ADDRESS} )
      | (?P<stars> \*++ )
      | (?P<literal> ~ | (?<=\]): | (?<!\w)__(?:{PYTHON_NAMES})__ | (?<!\w)__[a-z]++__(?=\(|\.[a-z])
            | <(?=[A-Za-z/!?])(?![^\s<>@]++@) )
    )""",
    re.VERBOSE | re.MULTILINE,
)
WORDS_BEFORE = re.compile(r"[^\s，。]*+\Z")
WORDS_AFTER = re.compile(r"[^\s，。]{0,30}")
BAR = re.compile(r"(?<!\\)\|")
# A row of hyphens and bars, and the rows under it.
TABLE = re.compile(r"^(?=[^\n|]*+\|)([ >|:]*+-[ |:-]*+)((?:\n[^\n|]*+\|.*+)++)", re.MULTILINE)
PLACE = re.compile(rf"<(/?)(a|code|img)\b[^>]*+>|{OPEN}(\d++){CLOSE}")
PLACEHOLDER = re.compile(rf"{OPEN}(\d++){CLOSE}")


class Piece(NamedTuple):
    source: str
    draw: Callable[[], str] | None = None
    is_link: bool = False


class Masked:
    def __init__(self, source: str) -> None:
        if "&#" in source or OPEN in source:
            source = FORGED_OPEN.sub("\ufffd", source)
        self.source = source
        # Whether the text stops where more of it could complete a formula.
        self.ends_in_formula = False
        self._pieces: list[Piece] = []
        self._parts: list[str] = []
        self._copied = 0
        self._runs_of_stars: Counter[str] = Counter()
        self._last_stars = 0
        position = 0 if SUSPECT.search(source) else len(source)
        while token := TOKEN.search(source, position):
            position = self._read(token)
        self.text = "".join([*self._parts, source[self._copied :]])
        if "|" in source:
            self.text = TABLE.sub(self._keep_surplus_cells, self.text)

    def restore(self, markup: str) -> str:
        """In HTML made from `text`."""
        inside: Counter[str] = Counter()

        def put_back(match: re.Match[str]) -> str:
            if match[2]:
                inside[match[2]] += -1 if match[1] else 1
                return PLACEHOLDER.sub(lambda each: html.escape(self._pieces[int(each[1])].source), match[0])
            piece = self._pieces[int(match[3])]
            if piece.draw is None or inside["code"] or (piece.is_link and inside["a"]):
                return html.escape(piece.source)
            return piece.draw()

        return PLACE.sub(put_back, markup) if self._pieces else markup

    def _read(self, token: re.Match[str]) -> int:
        """Returns where to go on."""
        match token.lastgroup:
            case "run":
                return self._read_code(token)
            case "formula":
                return self._read_formula(token)
            case "address":
                return self._read_address(token)
            case "stars" if self._is_arithmetic(token):
                self._hide(token.start(), token.end())
            case "literal" | "path":
                self._hide(token.start(), token.end())
        return token.end()

    def _hide(
        self, start: int, end: int, draw: Callable[[], str] | None = None, is_link: bool = False
    ) -> int:
        self._parts += [self.source[self._copied : start], f"{OPEN}{len(self._pieces)}{CLOSE}"]
        self._pieces.append(Piece(self.source[start:end], draw, is_link))
        self._copied = end
        return end

    def _read_code(self, token: re.Match[str]) -> int:
        """Code stays as it is, but for a bar that would split a table's cell."""
        source = self.source
        run = token[0]
        if len(run) >= 3 and formulas.LINE_START.search(source, max(0, token.start() - 40), token.start()):
            line_end = source.find("\n", token.end())
            info = source[token.end() : line_end if line_end >= 0 else None]
            if "`" not in info:
                return self._read_fence(token, info)
        if run[0] == "~":
            return token.end()
        closer = re.compile(rf"(?<!`){run}(?!`)|\n[ \t]*\n")
        found = closer.search(source, token.end(), token.end() + MAX_CODE_SPAN_CHARS)
        if not found or found[0] != run:
            return token.end()
        if source.find("\n", token.end(), found.end()) < 0:
            for bar in BAR.finditer(source, token.end(), found.end()):
                self._hide(*bar.span())
        return found.end()

    def _read_fence(self, token: re.Match[str], info: str) -> int:
        start = token.end() + len(info)
        closer = re.compile(rf"\n[ \t>]*+{token[0]}++[ \t\r]*+$", re.MULTILINE).search(self.source, start)
        if closer and info.strip() == "math":
            latex = self.source[start : closer.start()]
            draw = partial(formulas.to_html, latex, True, latex.strip())
            return self._hide(token.start(), closer.end(), draw)
        return closer.end() if closer else len(self.source)

    def _keep_surplus_cells(self, table: re.Match[str]) -> str:
        """The parser drops the cells that a row has beyond its heading's. They join its last cell."""
        columns = len(re.findall("-+", table[1]))
        self._pieces.append(Piece("|"))
        bar = f"{OPEN}{len(self._pieces) - 1}{CLOSE}"
        rows = []
        for row in table[2].split("\n"):
            kept = columns + row.lstrip(" >").startswith("|")
            inner = row.rstrip("| \r")
            cells = BAR.split(inner)
            cells[kept - 1 :] = [bar.join(cells[kept - 1 :])] if len(cells) >= kept else []
            rows.append("|".join(cells) + row[len(inner) :])
        return table[1] + "\n".join(rows)

    def _read_formula(self, token: re.Match[str]) -> int:
        start = token.start()
        self.ends_in_formula |= formulas.may_close_later(self.source, start, token[0])
        formula = formulas.read(self.source, start, token[0])
        if formula is None:
            return token.end()
        draw = partial(formulas.to_html, formula.latex, formula.is_block, self.source[start : formula.end])
        return self._hide(start, formula.end, draw)

    def _read_address(self, token: re.Match[str]) -> int:
        address = token[0]
        if words := WORDS_IN_ADDRESS.match(self.source, token.end()):
            address += words[0] if _continues(address, words[0]) else ""
        address = address.partition("**")[0].rstrip("?!.,:;*_~'")
        target = html.escape(address if "://" in address[:8] else f"http://{address}")
        link = f'<a href="{target}">{html.escape(address)}</a>'
        return self._hide(token.start(), token.start() + len(address), lambda: link, is_link=True)

    def _is_arithmetic(self, stars: re.Match[str]) -> bool:
        """Stars inside a word multiply, raise to a power or hide digits, unless they close an emphasis."""
        start, end = stars.span()
        if self.source.find("\n", self._last_stars, start) >= 0:
            self._runs_of_stars.clear()
        self._last_stars = start
        words = WORDS_BEFORE.search(self.source[max(0, start - 30) : start])
        before = words[0] if words else ""
        following = WORDS_AFTER.match(self.source, end)
        after = following[0] if following else ""
        if _is_operator(stars[0], before, after, could_close=self._runs_of_stars[stars[0]] % 2 == 1):
            return True
        self._runs_of_stars[stars[0]] += bool(before or after)
        return False


def _is_operator(stars: str, before: str, after: str, could_close: bool) -> bool:
    left = before[-1:]
    right = after[:1]
    if not (re.fullmatch(r"[\w)\]%）]", left) and re.fullmatch(r"[\w($¥（-]", right)):
        return False
    if could_close:
        return stars == "*" and left.isdigit() and right.isdigit()
    if stars == "*":  # Chinese has emphasis inside a run of words too
        is_sum = re.search(r"[=＝]", before + after) or re.search(r"\d|[长宽高]{2}", left + right)
        return (left + right).isascii() or bool(is_sum)
    is_operand = re.search(r"(\d|\)|(?<![A-Za-z])[a-z])\Z", before) and re.match(r"[\d(-]|[a-z]\b", after)
    return bool(is_operand) or (len(stars) > 3 and (left + right).isascii())


def _continues(address: str, words: str) -> bool:
    """Chinese belongs to an address where it begins a part of the path or the query, or names a file."""
    _host, slash, path = address.split("://", 1)[-1].partition("/")
    begins_a_part = (path or "?" in address) and address.endswith(tuple("/=#_"))
    names_a_file = slash and "://" not in words and re.search(r"\.[a-z][a-z0-9]{1,4}\b", words)
    return bool(begins_a_part or names_a_file)
