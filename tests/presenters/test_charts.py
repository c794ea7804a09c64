from decimal import Decimal
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.presenters.charts import ChartLayout, chart_of_records

SIZES = {"k": 10**3, "M": 10**6, "B": 10**9, "T": 10**12}


def layout(values, unit="", kind="line", labels=None):
    labels = labels or [str(n) for n in range(len(values))]
    return ChartLayout({"kind": kind, "unit": unit, "labels": labels, "series": [("figure", values)]})


def read(label):
    return Decimal(label.rstrip("kMBT").replace(",", "")) * SIZES.get(label[-1], 1)


@pytest.mark.parametrize(
    ("values", "unit", "levels"),
    [
        ([0, 125000], " USD", ["150k USD", "100k USD", "50k USD", "0 USD"]),
        ([1009, 1013], " hPa", ["1,013 hPa", "1,012 hPa", "1,011 hPa", "1,010 hPa", "1,009 hPa"]),
        ([43210, 43240], "", ["43,240", "43,230", "43,220", "43,210"]),
        ([0, 999999], "", ["1M", "0.5M", "0"]),
        ([0.3, 0.1 + 0.2], "", ["0.34", "0.32", "0.3", "0.28", "0.26"]),
        ([0.1, 0.3], "", ["0.3", "0.25", "0.2", "0.15", "0.1"]),
    ],
)
def test_ticks_are_round_and_say_their_whole_number(values, unit, levels):
    assert [label for _, label in layout(values, unit).levels] == levels


@given(
    st.lists(st.floats(-1e12, 1e12).map(lambda number: round(number, 2)), min_size=1, max_size=5),
    st.sampled_from(["line", "bar"]),
)
def test_the_axis_as_written_is_even_and_holds_every_value(values, kind):
    ticks = [read(label) for _, label in layout(values, kind=kind).levels]
    steps = {higher - lower for higher, lower in pairwise(ticks)}
    assert len(steps) == 1
    assert 0 not in steps
    assert all(ticks[-1] <= Decimal(str(value)) <= ticks[0] for value in values)


def test_bars_with_long_labels_lie_sideways_with_every_label_and_value_whole():
    labels = ["Customer support and returns, northern region", "第四季度华东地区销售额"]
    chart = layout([716997, None], " USD", "bar", labels)
    assert chart.is_sideways
    assert [(label, row.value) for label, (row,) in chart.rows] == [
        (labels[0], "716,997 USD"),
        (labels[1], "—"),
    ]


@pytest.mark.parametrize(
    ("records", "series"),
    [
        ([{"month": "Oct", "revenue": 3}, {"month": "Nov", "revenue": "7.50"}], [("revenue", [3, 7.5])]),
        ({"rows": [{"sold": 3, "city": "北京"}, {"sold": 4, "city": "上海"}]}, [("sold", [3, 4])]),
        ([{"orders": 120, "year": 2023}, {"orders": 150, "year": 2024}], [("orders", [120, 150])]),
        ([{"a": 120, "b": 2023}, {"a": 150, "b": 2024}], None),
        ([{"name": "Mia", "id": 3}, {"name": "Li", "id": 7}], None),
        ([{"name": "Mia", "zip": "00123"}, {"name": "Li", "zip": "78750"}], None),
        ([{"name": "Mia", "a": 1, "b": 2}] * 2, None),
    ],
)
def test_records_with_one_label_and_one_number_are_a_chart(records, series):
    assert (chart_of_records(records) or {}).get("series") == series
