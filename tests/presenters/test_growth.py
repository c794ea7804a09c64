"""Every renderer's time grows no faster than its input, on the repetitive text that a looping model writes.

It compares this thread's own CPU time at two sizes, so neither a busy machine nor a slow one matters.
Work that goes to a helper process is not counted: there, a time limit bounds it.
"""

import gc
import os
import time
from contextlib import suppress

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from conversations.live.markdown_stream import MarkdownStream
from conversations.llm.chat_reply import ChatReply
from conversations.llm.errors import ProviderError
from conversations.llm.sse import EventReader
from conversations.models import ToolCall
from conversations.presenters import briefs, highlighting, markdown
from conversations.presenters.call import CallPresenter, ValuePresenter
from conversations.sharing import documents
from tests.support.provider import piece
from tools.helper_process import Helpers

SMALL = 5_000
LARGE = 80_000
# Sixteen times the input may take three times its share. A quadratic cost would be sixteen times its share.
ALLOWED = 3 * LARGE / SMALL
NOISE_SECONDS = 0.03
OPENINGS = [
    "",
    "| a |\n",
    "|a|b|\n|-|-|\n",
    "```c\n",
    "```\n",
    "- ",
    "1. ",
    "> ",
    "# ",
    "[",
    "http://a",
    '{"a": "',
    "data: ",
]
PIECES = [
    *"-|`~*_ \n>[]()!<&\\:#{}\"',=a北。",
    "\n\n",
    "```",
    "- ",
    "1. ",
    "](",
    "![",
    "http://a.b ",
    "a@b.c",
    "$",
    "$$\n",
    "\\(",
    "\\)",
    "2*3",
    "https://a.b/",
    "data: {",
]


def streamed(text):
    stream = MarkdownStream()
    for end in range(0, len(text) + 500, 500):
        stream.grow(text[:end])


def in_one_piece(text):
    MarkdownStream().grow(text)


def as_a_value(text):
    call = ToolCall(arguments=text)
    view = ValuePresenter(call, "arguments", text, len(text), len(text))
    return briefs.of_arguments(text), view.formatted, view.raw, CallPresenter(call).all_arguments


def as_events(text):
    reader = EventReader()
    data = text.encode()
    with suppress(ProviderError):
        for start in range(0, len(data), 500):
            reader.feed(data[start : start + 500])
        reader.close()


def as_arguments(text):
    reply = ChatReply()
    with suppress(ProviderError):
        reply.feed(piece(0, "a", "echo", text))
        reply.finish()


def as_an_error(text):
    ProviderError.from_body({"error": {"message": text}})


RENDERERS = [
    markdown.render,
    streamed,
    in_one_piece,
    documents._inert,
    as_a_value,
    as_events,
    as_arguments,
    as_an_error,
]


def seconds(renderer, text):
    gc.disable()
    try:
        start = time.thread_time()
        renderer(text)
        return time.thread_time() - start
    finally:
        gc.enable()


def grows_in_line(renderer, small, large):
    return seconds(renderer, large) <= ALLOWED * seconds(renderer, small) + NOISE_SECONDS


@pytest.mark.parametrize("renderer", RENDERERS, ids=lambda renderer: renderer.__name__)
@settings(max_examples=int(os.environ.get("GROWTH_EXAMPLES", 40)), phases=[Phase.explicit, Phase.generate])
@given(
    st.sampled_from(OPENINGS),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join),
    st.sampled_from(["", "x", "\n\n"]),
)
@example("| a |\n", "-", "")
@example("", "`", "x`")
@example("", "\\", "x")
@example("", "{}", "")
def test_time_grows_no_faster_than_the_text(renderer, opening, repeated, ending):
    small, large = (opening + repeated * (size // len(repeated)) + ending for size in (SMALL, LARGE))
    assert any(grows_in_line(renderer, small, large) for _ in range(3))


def test_a_wide_header_over_short_rows_does_not_swell_whatever_else_is_in_its_rule():
    for extra in map(chr, range(161)):
        table = "|a" * 200 + "|\n" + "|-" * 200 + extra + "|\n" + "x\n" * 200
        assert len(markdown.render(table)) < 10 * len(table), repr(extra)


BACKTRACKING_LEXER = """
from pygments.lexer import RegexLexer
from pygments.token import Keyword

class Lexer(RegexLexer):
    aliases = ["backtracking"]
    tokens = {"root": [("(a+)+b", Keyword)]}
"""


@pytest.fixture
def backtracking_lexer(tmp_path, monkeypatch):
    """A plugin, since the slow patterns in Pygments' own lexers get mended from version to version."""
    (tmp_path / "backtracking.py").write_text(BACKTRACKING_LEXER)
    about = tmp_path / "backtracking-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: backtracking\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[pygments.lexers]\nbacktracking = backtracking:Lexer\n")
    monkeypatch.syspath_prepend(tmp_path)
    # A helper takes the path that there is when it starts.
    monkeypatch.setattr(highlighting, "_helpers", Helpers(count=1, seconds=3))


def test_code_that_a_lexer_chokes_on_stays_plain_and_the_next_is_coloured(backtracking_lexer):
    assert "<span class" not in markdown.render("```backtracking\n" + "a" * 60 + "\n```")
    assert '<span class="k">aab' in markdown.render("```backtracking\naab\n```")
    assert '<span class="kt">int</span>' in markdown.render("```c\nint after_a_timeout;\n```")
