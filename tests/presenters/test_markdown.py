import html
import re
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from conversations.live.markdown_stream import MARKER, MarkdownStream
from conversations.presenters.markdown import render


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**注意：**请", "<strong>注意：</strong>请"),
        ("List<T> <img src=x onerror=alert(1)>", "List&lt;T&gt; &lt;img src=x onerror=alert(1)&gt;"),
        ("![chart](https://example.org/?q=secret)", 'nofollow">🖼 chart</a>'),
        (
            "[![a](https://example.org/a)](https://example.org/b)",
            '/b" target="_blank" rel="noopener noreferrer nofollow">🖼 a</a>',
        ),
        ("[x](javascript:alert(1)) [y](/accounts/logout/)", "<p>x y</p>"),
        ("见https://example.org，然后", "https://example.org</a>，然后"),
        ("```python\ndef f(): '<b>'\n```", '<span class="k">def</span>'),
        ('```"><script>\nx\n```', "<span>&quot;&gt;&lt;script&gt;</span>"),
        ("|a|\n|-|\n|1|", "<td>1</td>"),
    ],
)
def test_rendering(source, expected):
    assert expected in render(source)
    assert not re.search("<(img|script|b>)", render(source))


BLOCKS = [
    "A paragraph with **bold words** and `code`. 北京和上海同属东八区。",
    "word " * 200 + "end",
    "## Heading",
    "- one\n- two\n  - nested",
    "\n".join(f"{n}. item number {n}" for n in range(1, 60)),
    "```python\nx = 1\n\ny = '<b>'\n```",
    "```\n" + "a line of code\n\n" * 70 + "```",
    "| a | b |\n|---|--:|\n" + "\n".join(f"| row {n} | {n} |" for n in range(70)),
    "\n".join(["> a quoted line"] * 60),
    "---",
]


def streamed(source, points):
    """Yields the stream, and what a page that applied each write would hold."""
    stream = MarkdownStream()
    page = MARKER
    for _, end in pairwise([0, *sorted(points), len(source)]):
        for place, written in stream.grow(source[:end]):
            before, _, after = page.partition(MARKER)
            closing = "".join(re.findall(r"</\w+>\n?", after)[-depth(before) :]) if depth(before) else ""
            if place == "instead":
                before = before[
                    : max(n for n in range(len(before)) if before[n] == "<" and not depth(before[:n]))
                ]
            page = {"here": before + written + closing, "after": before + closing + written}.get(
                place, before + written
            )
        yield stream, page


def depth(markup):
    return len(re.findall(r"<(?!br|hr)\w", markup)) - markup.count("</")


def words(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup)).split()


@given(
    st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=4),
    st.sampled_from(["\n\n", "\n\n\n"]),
    st.integers(7, 900),
)
@example(BLOCKS[6:8], "\n\n", 3)
def test_streaming_in_any_steps_shows_the_same_words(blocks, gap, step):
    source = gap.join(blocks) + "\n"
    *_, (stream, page) = streamed(source, range(step, len(source), step))
    assert page == stream.html
    assert words(page) == words(render(source))


@pytest.mark.parametrize(
    ("block", "then"),
    [
        (BLOCKS[7], "\n|"),
        (BLOCKS[7], "\n> a quote"),
        (BLOCKS[1], "\n> a quote"),
        (BLOCKS[1], "\n***\nMore words"),
    ],
    ids=["a row's first character", "table, quote", "paragraph, quote", "paragraph, rule, paragraph"],
)
def test_a_page_opened_in_a_long_block_gets_no_other_block_inside_it(block, then):
    stream = MarkdownStream()
    stream.grow(block + "\n")
    stream.grow(block + then)
    assert not re.search("<(div|blockquote|ul|hr|p)", stream.html.partition(MARKER)[2])


def test_a_rows_first_character_does_not_repeat_the_tables_head():
    stream = MarkdownStream()
    stream.grow(BLOCKS[7] + "\n")
    assert stream.grow(BLOCKS[7] + "\n|") == [("here", MARKER)]


@pytest.mark.parametrize(
    ("opening", "line"),
    [
        ("", "Some prose.\n\n"),
        ("", "one long paragraph "),
        ("```python\n", "x = 1\n"),
        ("|a|\n|-|\n", "| cell |\n"),
        ("", "- item\n"),
        ("", "x"),
    ],
)
def test_bytes_sent_grow_in_line_with_the_answer(opening, line):
    def sent(length):
        stream = MarkdownStream()
        source = opening + line * (length // len(line))
        return sum(
            len(written) for end in range(0, len(source), 20) for _, written in stream.grow(source[:end])
        )

    assert sent(100_000) < 12 * sent(10_000)
