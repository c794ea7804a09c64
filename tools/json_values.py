"""What data code returns, as plain JSON values. Libraries are recognised without being imported."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from enum import Enum
from io import IOBase
from itertools import islice
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

MAX_ITEMS = 1_000_000
# pandas' and NumPy's missing values. NaT passes for a date.
MISSING = ("NAType", "NaTType", "MaskedConstant")
# For these, and no others, the text is the whole value.
WHOLE_AS_TEXT = ("Fraction", "ObjectId", "Period", "Interval", "ZoneInfo", "__proxy__")


class NotJson(Exception):
    def __init__(self, what: str, advice: str) -> None:
        super().__init__(f"The tool ran, but returned {what}, which is not JSON. {advice}")


def plain(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (str, int, bool):
        return value
    if kind is float:
        if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        return None if math.isnan(value) else value
    if kind is dict:
        return _record(value.items())
    if kind in (list, tuple):
        return [plain(item) for item in value]
    return plain(_unwrapped(value))


def _unwrapped(value: Any) -> Any:
    """One step nearer to plain values."""
    kind = type(value)
    library = kind.__module__.partition(".")[0]
    if kind.__name__ in MISSING:
        return None
    if kind.__name__ in WHOLE_AS_TEXT or (
        library in ("numpy", "pandas") and kind.__name__.lower().endswith("dtype")
    ):
        return str(value)
    if library == "numpy" and hasattr(value, "tolist"):
        return _from_numpy(value)
    if hasattr(kind, "iloc"):
        return _from_pandas(value)
    for method in ("to_dicts", "to_pylist", "to_list", "_asdict"):  # Polars, Arrow, and rows with names
        if hasattr(kind, method):
            return getattr(value, method)()
    if isinstance(value, BaseModel):
        return to_jsonable_python(value, inf_nan_mode="null", fallback=plain)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(kind, "keys") and kind.__name__.endswith(("Row", "Record")):
        return _record(zip(value.keys(), value, strict=True))
    if hasattr(kind, "fetchall") and getattr(value, "description", None):
        return _records([column[0] for column in value.description], value.fetchall())
    if isinstance(value, str) and not isinstance(value, Enum):
        return "".join(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return _as_text(bytes(value))
    # Other things can be iterated over too, but are more than their items: a file, an email, a response.
    if isinstance(value, IOBase):
        _refuse(value)
    if (
        isinstance(value, Iterator | Sequence | Set | ValuesView)
        or hasattr(kind, "fetchall")
        or hasattr(kind, "values_list")
    ):
        return _items(value)
    return to_jsonable_python(value, fallback=_refuse)


def _from_numpy(array: Any) -> Any:
    """`tolist` alone would make nanoseconds of dates, and 0.10000000149 of a float32."""
    if array.dtype.kind in "Mm":
        texts = array.reshape(-1).astype(str).astype(object)
        texts[texts == "NaT"] = None
        return texts.reshape(array.shape).tolist()
    if array.dtype.kind == "f" and array.dtype.itemsize != 8:
        return array.astype(str).astype(float).tolist()
    return _records(array.dtype.names, array.tolist()) if array.dtype.names and array.ndim else array.tolist()


def _from_pandas(table: Any) -> Any:
    """An index that only numbers the rows from 0 is left out. Any other may hold years or ids."""
    index = table.index
    is_numbering = index.dtype.kind in "iu" and not index.name and set(index) == set(range(len(index)))
    if table.ndim == 1:
        is_in_order = is_numbering and index.is_monotonic_increasing
        return list(table.array) if is_in_order else _record(zip(index, table.array, strict=True))
    if not is_numbering:
        table = table.reset_index(allow_duplicates=True)
    columns = [table.iloc[:, n].array for n in range(table.shape[1])]
    return _records(list(table.columns), zip(*columns, strict=True))


def _records(names: Iterable[Any], rows: Iterable[Any]) -> list[Any]:
    keys = _distinct(names)
    return [row if isinstance(row, Mapping) else dict(zip(keys, row, strict=True)) for row in rows]


def _record(fields: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    pairs = list(fields)
    record = {key if type(key) is str else _key(key): plain(item) for key, item in pairs}
    if len(record) == len(pairs):
        return record
    return dict(zip(_distinct(key for key, _ in pairs), (plain(item) for _, item in pairs), strict=True))


def _distinct(names: Iterable[Any]) -> list[str]:
    """A join may give two columns one name, and neither must be lost."""
    seen: Counter[str] = Counter()
    keys = []
    for key in map(_key, names):
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key} ({seen[key]})")
    return keys


def _key(name: Any) -> str:
    value = plain(name)
    return ", ".join(str(part) for part in value if part != "") if isinstance(value, list) else str(value)


def _items(values: Iterable[Any]) -> list[Any]:
    items = list(islice(values, MAX_ITEMS + 1))
    if len(items) > MAX_ITEMS:
        raise NotJson(f"over {MAX_ITEMS:,} items", "Return fewer, or a File.")
    return items


def _as_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise NotJson("binary data inside a value", "Leave it out, or return it as a File.") from None


def _refuse(value: object) -> Any:
    what = f"a {type(value).__qualname__}"
    if hasattr(value, "_meta"):
        raise NotJson(what, 'Choose its fields, as in .values("id", "name").')
    raise NotJson(
        what, "Convert it to text, numbers, lists and dicts, as with str() or vars(), or to a File."
    )
