import pytest

from conversations.presenters.values import formatted

FLIGHT = {f"scheduled_time_{n}": "<b>" for n in range(6)} | {"prices": {"economy": 152}}


@pytest.mark.parametrize(
    ("value", "start"),
    [
        ([{"sku": "RC-3L", "price": 899}] * 2, '<div class="table" tabindex="0"><table><thead>'),
        ([["Q1", 120], ["Q2", 135]], '<div class="table" tabindex="0"><table><tbody><tr><td>Q1</td>'),
        ({"columns": ["a"], "rows": [["x"]]}, '<dl><dt>rows</dt><dd class="nested"><div class="table"'),
        ([FLIGHT] * 2, '<ul class="records"><li><dl><div><dt>scheduled_time_0</dt><dd>&lt;b&gt;</dd>'),
        ([FLIGHT] * 21, '<div class="table"'),
        ([[FLIGHT], [FLIGHT]], '<ol><li><ul class="records">'),
        ({"name": {"first": "Mia"}}, '<dl><dt>name</dt><dd class="nested"><dl><dt>first</dt>'),
    ],
)
def test_each_shape_has_its_own_layout(value, start):
    assert formatted(value).startswith(start)
