"""Which spellings are one value, what is left unmarked, and which place comes first."""

import html
import json
import re
from datetime import date, time
from functools import partial

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from conversations.presenters import markdown, values
from conversations.sources import chinese_numerals, fields, mentions
from conversations.sources.branch import Branch
from conversations.sources.scanner import values_in
from conversations.sources.source import Source
from conversations.sources.wanted import Wanted
from tests.support.marked import ORDER, as_text


def marks_of(said, *results, arguments="", close_chars=200_000):
    """`said` is an answer, or a call's arguments."""
    found = mentions.in_answer(said) if isinstance(said, str) else mentions.in_data(json.dumps(said))
    branch = Branch(Wanted(found), close_chars)
    for number, result in enumerate(results):
        branch.add(Source("call", partial(as_text, result), 0, number, "tool", as_text(arguments)))
    return branch.marks_for(found)


def sourced(said, *results, **options):
    return {mark["text"]: bool(mark["found"]) for mark in marks_of(said, *results, **options)}


def paths(said, *results, **options):
    return [fields.written(tuple(mark["found"][0]["path"])) for mark in marks_of(said, *results, **options)]


@pytest.mark.parametrize(
    ("held", "written", "is_rounded"),
    [
        ("899.00", "¥899", False),
        (899, "$899.00", False),
        (899, "USD 899", False),
        (899, "RMB899", False),
        (899, "￥８９９", False),
        (-414, "$414", False),
        ("八百九十九元", "¥899", False),
        ("两千五", "2,500", False),
        (716997, "716,997", False),
        (716997, "７１６，９９７", False),
        ("716,997", "716997", False),
        (716997, "717k", True),
        (716997, "71.7万", True),
        (716997, "717,000", True),
        (717000, "71.7万", False),
        (120_000_000, "1亿2000万", False),
        (1_234_567, "$1.23 million", True),
        (1_234_567, "$1.2m", True),
        (0.18, "18%", False),
        ("18%", "0.18", False),
        (18, "18％", False),
        (0.1834, "18.3%", True),
        (2.675, "2.68", True),
        (22.6, "23°C", True),
        (-5, "零下5°C", False),
        ("2024-05-20", "May 20th", False),
        ("2024-05-20", "20 May 2024", False),
        ("2024-05-20", "5月20日", False),
        ("2024-05-20", "五月二十日", False),
        ("2024-05-20", "05/20/2024", False),
        ("2024-05-20", "May 2024", False),
        ("20240520", "2024年5月20日", False),
        ("2024-05-20T19:00:00+08:00", "7:00 PM", False),
        ("19:00:00", "7 p.m.", False),
        ("19:30", "晚上7点半", False),
        ("00:30", "12:30 AM", False),
        ("a1010", "Ａ１０１０", False),
        ("https://shop.example/order-A1010?x=1", "A1010", False),
        ("gift_card_5634230", "5634230", False),
        ("li_na_1905@example.org", "li_na_1905", False),
        ("13800138000", "138-0013-8000", False),
        ("3f2b8c1e-0d4a-4b7e-9c55-1a2b3c4d5e6f", "3F2B8C1E-0D4A-4B7E-9C55-1A2B3C4D5E6F", False),
        ("UHDAHF", "UHDAHF", False),
        ("1.234,56 €", "€1,234.56", False),
        ("89,90", "€89.90", False),
        (48000, "48.000 €", False),
        (15500.5, "15 500,50 €", False),
        ("02.05.2025", "2 May 2025", False),
        ("02/05/2025", "2 May 2025", False),
        ("5.9mmol/L", "5.9mmol", False),
        ("98.6F", "98.6°F", False),
        ("1843Mi", "1843MiB", False),
        ("9fceb02d0ae598e95dc970b74767f19372d61af8", "9fceb02", False),
        ("DE89370400440532013000", "DE89 3704 0044 0532 0130 00", False),
        ("6222021234567890123", "6222 0212 3456 7890 123", False),
        ("1200 1300 1400", "$1300", False),
        ("2.14.3", "v2.14.3", False),
        (3_168_800, "310多万", True),
        (35_000, "3.5w", False),
        ("壹佰贰拾万元", "120万", False),
        ("A1,100,200\nA2,5,6", "$200", False),
        ("total\\n899", "$899", False),
    ],
)
def test_a_value_matches_as_people_write_it(held, written, is_rounded):
    (mark,) = marks_of(f"是{written}。", {"x": held})
    assert (mark["text"], mark["found"][0].get("is_rounded", False)) == (written, is_rounded)


@pytest.mark.parametrize(
    ("result", "written"),
    [
        ({"year": 2014}, "$14"),
        ({"at": "2024-05-20 14:30"}, "$30"),
        ({"x": 1899}, "¥899"),
        ({"x": 899}, "¥89900"),
        ({"x": 716997}, "718k"),
        ({"x": 34_000}, "3万"),
        ({"x": -5}, "5°C"),
        ({"x": 5}, "-5°C"),
        ({"x": "24 hours"}, "$24"),
        ({"seats": {"economy": 16}}, "$16"),
        ({"zip": 717001}, "717k"),
        ({"x": "gift_card_5634230"}, "credit_card_5634230"),
        ({"x": "A10100"}, "A1010"),
        ({"x": 12345678901234567891}, "12345678901234567890"),
        ({"x": 123}, "00123"),
        ({"x": "1.234,56 €"}, "€56"),
        ({"qty": 45}, "45%"),
    ],
)
def test_a_value_that_only_looks_alike_has_no_source(result, written):
    assert sourced(f"It is {written}.", result) == {written: False}


@pytest.mark.parametrize(
    "answer",
    [
        "Run `refund A9999 $500`.\n\n```python\nx = 12345\n```",
        r"So \(x = 1234.5\), and $$y = 899$$.",
        "See [order A9999](https://example.org/A9999) or https://example.org/12345.",
        "101. First\n102. Second\n\n### 2.1 Details\n\n(120) Third [345]",
        "You have 2 bags, 3 nights and 14 seats, since 2014. It is 100% safe.",
        "It is UTF-8, SHA-256 and ISO-8601, as GPT-4 said on the 21st of COVID-19.",
        "On x86_64, by ISO 8601, SGLT2 and GLP-1 beat 沪深300；急症请打120。",
        "Tomorrow is May 21st, and we open at 9:30 AM.",
        "一些问题十分重要，有三点建议，万一不行就一块商量。",
    ],
)
def test_what_is_no_claim_gets_no_mark(answer):
    assert marks_of(answer, {"bags": 2, "year": 2014, "date": "2023-05-20"}) == []


def test_a_date_of_another_year_is_not_the_same():
    assert sourced("Born May 20, 1990. Flies May 20, 2024.", {"date": "2024-05-20"}) == {"May 20, 2024": True}


def test_the_record_that_the_sentence_is_about_comes_first():
    assert paths("The spoon set is $45, and the steamer tray is $45.", ORDER) == [
        "items[2].price",
        "items[1].price",
    ]
    assert paths("1. **SP-08**\n   - Price: $45\n2. **ST-24**\n   - Price: $45", ORDER)[1::2] == [
        "items[2].price",
        "items[1].price",
    ]
    sales = {"columns": ["区域", "同比"], "rows": [["华东", 0.18], ["西南", 0.18]]}
    assert paths("西南增长18%；华东也是18%。", sales) == ["rows[1].同比", "rows[0].同比"]


def test_then_the_nearest_comes_first():
    (mark,) = marks_of("It is $45.", {"x": 45}, {"x": 46}, {"x": 45})
    assert [found["number"] for found in mark["found"]] == [2, 0]


@pytest.mark.parametrize(
    "result",
    [
        {"order": "A1O07", "amount": 89900.0},
        "No such order A1O07. Nothing of the 89,900 was paid.",
        {"url": "https://shop.example/order-a1o07", "text": "¥89900.00"},
    ],
)
def test_an_echo_launders_nothing(result):
    arguments = {"order_id": "A1O07", "amount": 89900}
    assert sourced("Order A1O07, ¥89900.", result, arguments=arguments) == {"A1O07": False, "¥89900": False}


@pytest.mark.parametrize(
    ("arguments", "result", "written", "has_a_source"),
    [
        ({"limit": 100}, [{"price": 100}], "$100", True),
        ({"limit": 100}, {"total": 100}, "100", True),
        ({"limit": 100}, {"limit": 100}, "100", False),
        ({"flight": "HAT136"}, {"price": 136}, "$136", True),
        ({"top_up_amount": 989}, {"amount": 989}, "¥989", False),
        ({"max_price": 989}, "Nothing under $989", "$989", False),
        ({"rate": 0.18}, "Applied 18% discount", "18%", False),
        ({"amount": 989.456}, "Refunded 989.46", "$989.46", False),
    ],
)
def test_what_is_an_echo(arguments, result, written, has_a_source):
    assert sourced(f"It is {written}.", result, arguments=arguments) == {written: has_a_source}


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        ({"stock_price": 182.5}, "$182.50"),
        ({"stock_value": 18250}, "$18,250"),
        ({"refund_cents": 4249}, "$42.49"),
        ({"销售额(万元)": 71.7}, "717,000元"),
        ({"单位": "万元", "营收": 12312300}, "1231.23亿元"),
        ({"phone": "13912345678"}, r"139\*\*\*\*5678"),
    ],
)
def test_a_fields_name_or_a_note_says_how_to_read_it(result, answer):
    assert list(sourced(answer, result).values()) == [True]


@pytest.mark.parametrize("name", ["top_up_amount", "line_amount", "credit_limit", "min_payment", "page_id"])
def test_a_word_of_a_setting_in_a_name_excuses_no_amount_or_id(name):
    assert sourced({name: 98765}, {}) == {"98765": False}


def test_the_lines_under_an_order_are_about_that_order():
    orders = [
        {"no": f"20241111002345887{n}", "paid": 459, "at": f"2024-11-1{n} 0{n}:05", "parcel": f"SF140{n}"}
        for n in (1, 2)
    ]
    answer = "\n".join(
        f"- 订单号：{o['no']}\n- 实付：¥459\n- 下单：{o['at']}\n- {o['parcel']}" for o in orders
    )
    assert paths(answer, orders)[1::5] == ["[0].paid", "[1].paid"]


def test_marks_stay_small_however_long_the_names_and_however_many_the_values():
    found = marks_of("777 " * 2000, [{"k" * 50_000: 777, "note": "x" * 80}] * 3)
    assert len(found) == 2000 and len(json.dumps(found)) < 500_000


def test_in_arguments_only_ids_and_amounts_need_a_source():
    arguments = {
        "order_id": 4471,
        "refund": {"amount": 5},
        "value": 89900,
        "note": "A goodwill $25 for order B2210, within 300 days",
        "limit": 500,
        "latitude": 39.9,
        "quantity": 12,
        "date": "2027-01-05",
        "sql": "SELECT * FROM sales WHERE quarter = '2026Q4' LIMIT 1000",
        "code": "total = 0\nprint(md5sum_1234, '$500')",
    }
    assert list(sourced(arguments, {})) == ["4471", "5", "89900", "$25", "B2210"]


@pytest.mark.parametrize(
    "write", [json.dumps, lambda rows: "\n".join(",".join(map(str, row.values())) for row in rows)]
)
def test_a_common_price_is_found_in_its_own_record_deep_in_a_large_result(write):
    rows = [{"id": f"A{10_000 + number}", "price": 45.5} for number in range(9000)]
    order, price = marks_of("Order A18123 cost $45.50.", write(rows), close_chars=1000)
    place = price["found"][0]
    assert place["path"] == [8123, "price"] or place["line"] == 8124
    assert "A18123" in str(place["excerpt"]) and order["found"]


def number_spellings(number):
    return [str(number), f"{number:,}", f"${number:,.2f}", f"¥{number}", f"{number}.0"]


SOURCES = [
    lambda text: {"x": text},
    lambda text: {"rows": [[1, {"note": f"was {text}, then"}]]},
    lambda text: f"name,value\nfirst,1\n第二,{text}\n" if "," not in text else f"a\nb {text}",
    lambda text: "word " * 500 + f"价格{text}。\nend",
]


@given(st.integers(2101, 10**12), st.data())
def test_any_spelling_of_a_number_is_found_in_any_other_and_its_neighbour_is_not(number, data):
    held, written = (data.draw(st.sampled_from(number_spellings(number))) for _ in range(2))
    source = data.draw(st.sampled_from(SOURCES))(held)
    assert sourced(f"It is {written}, not ${number + 1}.5", source) == {
        written: True,
        f"${number + 1}.5": False,
    }


@given(st.dates(date(1950, 1, 1), date(2090, 1, 1)), st.builds(time, st.integers(0, 23), st.integers(0, 59)))
def test_any_date_and_time_is_found(day, moment):
    spellings = [f"{day:%B} {day.day}, {day.year}", f"{day.day} {day:%b}", f"{day.month}月{day.day}日"]
    spellings += [f"{moment:%I:%M %p}", f"{moment:%H:%M}", f"{moment.hour}点{moment.minute}分"]
    found = marks_of("At " + "; ".join(spellings), {"at": f"{day}T{moment}Z"})
    assert [(mark["text"], bool(mark["found"])) for mark in found] == [(each, True) for each in spellings]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("十五", 15),
        ("一百零五", 105),
        ("一万五", 15_000),
        ("三万零五百", 30_500),
        ("两千万", 2 * 10**7),
        ("3万5千", 35_000),
    ],
)
def test_chinese_numerals(text, number):
    assert chinese_numerals.to_int(text) == number


PIECES = [
    "1",
    "11",
    "899",
    "0",
    "A1010",
    "$",
    "¥",
    ",",
    ".",
    "-",
    ":",
    "%",
    "万",
    "月",
    "十",
    "点",
    "May ",
    "e",
]
PIECES += [" ", "\n", "**", "`", "|", "<b>", "&amp;", "'", '"', "@", "_", "９", "²", "٣", "\\n", "](", "k"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(TEXTS)
@example("9" * 5000 + " 1e999 " + "1." * 300)
def test_values_never_overlap(text):
    spans = [position for value in values_in(text) for position in (value.start, value.end)]
    assert spans == sorted(spans) and all(0 <= position <= len(text) for position in spans)


def unmarked(markup):
    return html.unescape(re.sub(r"<span data-source=[^>]*>([^<]*)</span>", r"\1", markup))


@given(TEXTS, TEXTS)
def test_marks_change_nothing_else_and_each_is_drawn(answer, result):
    found = marks_of(answer, result)
    drawn = markdown.render(answer, marks=found)
    assert unmarked(drawn) == unmarked(markdown.render(answer))
    assert drawn.count("data-source=") == len(found)


@given(
    st.dictionaries(
        TEXTS,
        st.recursive(
            TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
            lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
            max_leaves=8,
        ),
        max_size=3,
    ),
    st.booleans(),
)
def test_the_same_holds_for_arguments(arguments, complete):
    found = marks_of(arguments, arguments)
    drawn = values.formatted(arguments, complete, marks=found)
    assert unmarked(drawn) == unmarked(values.formatted(arguments, complete))
    assert drawn.count("data-source=") == len(found)
    assert all(mark["found"] for mark in found)


def test_a_record_beside_the_one_just_named_comes_first():
    journeys = [[{"flight": "HAT136"}, {"flight": "HAT039"}], [{"flight": "HAT218"}, {"flight": "HAT039"}]]
    assert paths("Take HAT218, then HAT039.", journeys) == ["[1][0].flight", "[1][1].flight"]


def test_ten_megabytes_of_tiny_records_are_searched_to_the_end():
    page = "[" + '{"a":{}},' * 1000 + "0],"
    result = "[" + page * 1100 + '{"id":"Z7777"}]'
    assert sourced("Z7777, not Z7778", result, close_chars=0) == {"Z7777": True, "Z7778": False}
