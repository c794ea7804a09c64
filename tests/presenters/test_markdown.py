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


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup)).strip()


@pytest.mark.parametrize(
    "source",
    [
        "明天气温3~5°C，后天8~12°C。",
        "about ~5 km or ~3 miles, in ~/src~",
        "2*3*4",
        "(a+b)*(c+d)*2 and x*y*z",
        "x**2 + y**2 and 2**10 or 2**n",
        "体积=长*宽*高，3个*5元*2天",
        "138****1234 和 139****5678",
        "__init__.py and __main__",
        "It costs $5, or $10 with tax.",
        "$5-$10, $5/$10, US$5 or 5$ and 10$",
        "价格$5，约合36元；另一个$ 8，共13$。",
        "Luigi's ($$) and Mario's ($$), or $$$ and $$",
        "Price ($) and cost ($)",
        "$HOME/$USER and $a_b and $c_d",
        "a <br> outside a table",
        r"C:\Users\me\.ssh\_config or \\nas\share\_a",
        "It is $1,000 and 5$ more, rated $$ or $$$",
        "长*宽*高",
        "[^1]: 张三",
        "Use \\begin{align} to line them up",
    ],
)
def test_text_that_only_looks_like_markup_is_unchanged(source):
    assert html.unescape(render(source)) == f"<p>{source}</p>\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("~~3~5~~", "<del>3~5</del>"),
        ("3~5°C，**后天8~12°C**", "<strong>后天8~12°C</strong>"),
        ("**2*3*4** and *this*", "<strong>2*3*4</strong> and <em>this</em>"),
        (
            "**100**kg，共**3**件，iPhone**15**",
            "<strong>100</strong>kg，共<strong>3</strong>件，iPhone<strong>15</strong>",
        ),
        ("这是*重点*内容", "<em>重点</em>"),
        ("* one\n* 2*3*4", "<li>2*3*4</li>"),
        ("`$a` and `$b~`", "<code>$a</code> and <code>$b~</code>"),
        ("    \\(x\\) ~ https://example.org", "<code>\\(x\\) ~ https://example.org\n</code>"),
        ("```\n$$\nx\n$$\n```\n~", "<code>$$\nx\n$$\n</code>"),
        ("\ufdd00\ufdd1 &#xFDD0;99&#xFDD1; ~3", "\ufffd0\ufdd1 \ufffd99\ufdd1 ~3"),
        (
            "请注意*第3条*规定，**Q1**2024，__important__",
            "<em>第3条</em>规定，<strong>Q1</strong>2024，<strong>important",
        ),
        ("$$\n\n# Next", "<h1>Next</h1>"),
        (r"see \[1\] and \(the notes\)", "see [1] and (the notes)"),
        ("| $5 | 10$ |\n|-|-|\n| $$ | $$ |", "<td>$$</td>\n<td>$$</td>"),
        ("|a|\n|-|\n|1<br>2<BR />3 `<br>`|", "<td>1<br>2<br>3 <code>&lt;br&gt;</code></td>"),
        ("|a|b|\n|-|-|\n|`(1 | g)`|kept|", "<td><code>(1 | g)</code></td>\n<td>kept</td>"),
        ("|a|b|\n|-|-|\n|`\\|`|A | B|\n|c|", "<td><code>|</code></td>\n<td>A | B</td>"),
        ("a|b\n-|-\n1|2|3", "<td>2|3</td>"),
        ("```\n|a|\n|-|\n|1|2| \n```", "|a|\n|-|\n|1|2| \n"),
        ("|a|\n|-|\n|<ul><li>1</li><li>2</li></ul>|", "<td>• 1<br>• 2<br></td>"),
        ("<details>\n**bold**", "&lt;details&gt;<br />\n<strong>bold</strong>"),
        (
            "mail first_last@example.org，或 <a@example.org>",
            'nofollow">first_last@example.org</a>，或 <a href="mailto:a@',
        ),
    ],
)
def test_markup_beside_it_still_works(source, expected):
    assert expected in render(source)


@pytest.mark.parametrize(
    ("source", "address", "text"),
    [
        (
            "详见 https://example.com/help（使用说明）和**注意**",
            "https://example.com/help",
            "详见 https://example.com/help（使用说明）和注意",
        ),
        ("访问https://example.com/了解更多", "https://example.com/", None),
        ("见https://example.com/a_b_c查看", "https://example.com/a_b_c", None),
        ("见www.example.com。", "http://www.example.com", None),
        ("https://zh.wikipedia.org/wiki/北京，很大", "https://zh.wikipedia.org/wiki/北京", None),
        ("https://example.com/s?q=北京&n=1。", "https://example.com/s?q=北京&n=1", None),
        ("(https://en.wikipedia.org/wiki/Paris_(band)).", "https://en.wikipedia.org/wiki/Paris_(band)", None),
        ("https://de.wikipedia.org/wiki/München!", "https://de.wikipedia.org/wiki/München", None),
        ("**https://example.com/~me**ok", "https://example.com/~me", "https://example.com/~meok"),
        ('"http://127.0.0.1:8000/a", then', "http://127.0.0.1:8000/a", None),
        (
            "[https://example.com/a](https://example.com/b~c)",
            "https://example.com/b~c",
            "https://example.com/a",
        ),
        (
            "[https://x.org/（一）](https://x.org/（一）)",
            "https://x.org/%EF%BC%88%E4%B8%80%EF%BC%89",
            "https://x.org/（一）",
        ),
        ("<https://x.org/a，b>", "https://x.org/a%EF%BC%8Cb", "https://x.org/a，b"),
        ("[1]: https://x.org/wiki/北京", "https://x.org/wiki/北京", None),
        ("见https://a.com/2024年报告.pdf，谢谢", "https://a.com/2024年报告.pdf", None),
    ],
)
def test_a_link_ends_where_its_address_does(source, address, text):
    markup = render(source)
    assert [html.unescape(each) for each in re.findall('href="([^"]*)"', markup)] == [address]
    assert text_of(markup) == (text or source)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"\(S = \{1, 2\}\)", "S={1,2}"),
        ("\\[\na\n=\nb\n\\]", "a=b"),
        ("$$\na\n\n- b\n$$", "a−b"),
        ("> $$\n> a > b\n> $$", "a>b"),
        ("1. so\n   \\[\n   a_1 * b_1 * c\n   \\]", "so\na1∗b1∗c"),
        ("设$x$和$2y + 1$，共$5", "设x和2y+1，共$5"),
        ("$ x^2 $ and $$E=mc^2$$", "x2 and E=mc2"),
        (r"\(50% \times 4\)", "50%×4"),
        ("\\begin{align*}\na &= b \\\\\nc &= d\n\\end{align*}", "a=bc=d"),
        (r"$$a &= b \\ c &= d \tag{7}$$", "a=bc=d(7)"),
        ("```math\nx^2\n```", "x2"),
        (r"$50\%$ of $5 \times 3 = \$15$", "50% of 5×3=$15"),
        (r"\(a \bmod b\)", "amodb"),
        ("Then $$\nx = 1\n\n+y\n$$", "Then x=1+y"),
        ("|a|\n|-|\n|$|x|$|", "a\n\n\n\n\n|x|"),
        (r"\(\text{<script>}\)", "<script>"),
    ],
)
def test_formulas_become_mathml(source, text):
    markup = render(source)
    assert "<math" in markup
    assert text_of(markup) == text
    assert not re.search(r"<(h\d|em|script)| (style|id)=", markup)


@pytest.mark.parametrize(
    "source",
    [
        r"\(\unknown{a_1} * \{b_1\} * <i>\)",
        r"\(\href{javascript:alert(1)}{x}\)",
        "\\[\n\\frac{a\n=\nb\n\\]",
        "$$\na\n=\n\\{b",
        "$$" + "{" * 1900 + "x^2" + "}" * 1900 + "$$",
        "$$" + r"\sqrt " * 600 + "x$$",
        r"$$\def\a{\a\a}\a$$",
    ],
    ids=["unknown", "link", "unbalanced", "unfinished", "deep", "long chain", "macro"],
)
def test_a_formula_that_does_not_parse_keeps_its_source(source):
    assert render(source) == f'<p><code class="formula">{html.escape(source)}</code></p>\n'


@given(
    st.lists(
        st.sampled_from(
            [*"$~*`\\<>[]()|_\n \ufdd0\ufdd1x1北", "$$", "```", "https://a.b/", "](", "\\(", "\\)"]
        )
    )
)
def test_no_placeholder_is_ever_left_in_the_page(pieces):
    assert not re.search("\ufdd0|%EF%B7%90", render("".join(pieces)))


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
    "\\[\na\n=\n\n- b\n\\]",
    "So $$\nx\n- y^2\n$$ holds",
    "with $a + b$ and \\(c = d\\), *some words* or ~~other words~~ at 3~5 for 2*3 " * 20 + "end",
    "$$\n" + "x + y\n" * 150 + "$$",
    "```math\n" + "x + y\n" * 150 + "```",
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
    assert re.findall("<(math|em|del|h1|ul)", page) == re.findall("<(math|em|del|h1|ul)", render(source))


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
