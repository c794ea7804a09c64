import asyncio
import io
import json
import sqlite3
from collections import Counter, namedtuple
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from email.message import EmailMessage
from enum import IntEnum
from itertools import count

import numpy as np
import pandas as pd
import pytest
from django.contrib.auth.models import User
from django.utils.translation import gettext_lazy

from tools import Chart, Context, Result, tool
from tools.execution import Executor

SALES = pd.DataFrame({"city": ["北京", "Oslo", "北京"], "sum": [1, 2, 4]})


@dataclass
class Report:
    rows: object


def query(sql, row_factory=None):
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.row_factory = row_factory
    return database.execute(sql)


def outcome_of(value):
    @tool
    def give():
        return value

    return asyncio.run(Executor(20).run(give.tool, "{}", Context()))


VALUES = {
    "a long table": (pd.DataFrame({"n": range(500)}), [{"n": n} for n in range(500)]),
    "a filtered table": (SALES[SALES["sum"] > 2], [{"index": 2, "city": "北京", "sum": 4}]),
    "years as the index": (pd.DataFrame({"sales": {2026: float("inf")}}), [{"index": 2026, "sales": "Infinity"}]),
    "a table's types": (SALES[["sum"]].dtypes, {"sum": "int64"}),
    "a grouped table": (SALES.groupby("city").sum(), [{"city": "Oslo", "sum": 2}, {"city": "北京", "sum": 5}]),
    "two levels of columns": (SALES[:1].groupby("city").agg(["min"]), [{"city": "北京", "sum, min": 1}]),
    "a labelled column": (SALES["city"].value_counts(), {"北京": 2, "Oslo": 1}),
    "a plain column": (SALES["sum"], [1, 2, 4]),
    "gaps and dates": (
        pd.DataFrame({"at": pd.to_datetime(["2027-01-04", None]), "n": pd.array([2**60, None], "Int64"), "x": [0.5, None]}),
        [{"at": "2027-01-04T00:00:00", "n": 2**60, "x": 0.5}, {"at": None, "n": None, "x": None}],
    ),
    "NumPy": ({np.int64(1): [np.float32(0.1), np.bool(True), np.eye(1), np.str_("a")]}, {"1": [0.1, True, [[1]], "a"]}),
    "NumPy's dates": ([np.array(["2027-01-04", "NaT"], "M8[ns]"), np.datetime64("NaT", "s")], [["2027-01-04T00:00:00.000000000", None], None]),
    "rows": (query("SELECT 1 AS id, 2 AS id", sqlite3.Row).fetchall(), [{"id": 1, "id (2)": 2}]),
    "a cursor": (query("SELECT 'a' AS name"), [{"name": "a"}]),
    "a named tuple": (namedtuple("Point", "x")(1), {"x": 1}),
    "a generator in a dataclass": (Report(n for n in range(2)), {"rows": [0, 1]}),
    "a table in a Result": (Result({"top": SALES[:1]}), {"top": [{"city": "北京", "sum": 1}]}),
    "the standard library": (
        [Decimal("8.90"), date(2027, 1, 4), Counter("aa"), {1: 2}.keys(), IntEnum("Size", "S").S, float("nan")],
        ["8.90", "2027-01-04", {"a": 2}, [1], 1, None],
    ),
    "a lazy text": ([gettext_lazy("Done")], ["Done"]),
}  # fmt: skip


@pytest.mark.parametrize(("value", "expected"), VALUES.values(), ids=VALUES)
def test_what_data_code_returns_becomes_whole_json(value, expected):
    assert json.loads(outcome_of(value).text) == expected


def test_a_query_set_works_once_its_fields_are_chosen(user):
    assert json.loads(outcome_of(User.objects.values("username")).text) == [{"username": "owner"}]
    assert ".values(" in outcome_of(User.objects.all()).text


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ({"a": [object()]}, "object"),
        (io.BytesIO(b"a"), "BytesIO"),
        ([b"\xff"], "binary"),
        (count(), "items"),
        (EmailMessage(), "EmailMessage"),
        (SALES.groupby("city"), "GroupBy"),
        (print, "function"),
    ],
)
def test_anything_else_is_an_error_that_says_what_to_do(value, named):
    outcome = outcome_of(value)
    assert outcome.failure == "tool_error" and outcome.text.startswith("The tool ran")
    assert named in outcome.text and "0x" not in outcome.text


def test_a_chart_takes_a_tables_columns():
    assert Chart(SALES["city"], {"Sum": SALES["sum"]}).series == {"Sum": [1, 2, 4]}
