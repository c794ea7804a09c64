"""What data code returns, as plain JSON values. Libraries are recognised without being imported."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum
from io import IOBase
from ipaddress import IPv4Network, IPv6Network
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
        return value if math.isfinite(value) else None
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
    if kind.__name__ in WHOLE_AS_TEXT:
        return str(value)
    if library == "numpy":  # `tolist` would make nanoseconds of dates, and 0.10000000149 of a float32
        is_half_float = value.dtype.kind == "f" and value.dtype.itemsize < 8
        if value.dtype.kind in "Mm" or is_half_float:
            value = value.astype(str).astype(float if is_half_float else str)
        return (
            _records(value.dtype.names, value.tolist())
            if value.dtype.names and value.ndim
            else value.tolist()
        )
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
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__") and isinstance(value, Iterable):  # a row
        return _record(zip(value.keys(), value, strict=True))  # type: ignore[attr-defined]
    if hasattr(kind, "fetchall") and getattr(value, "description", None):
        return _records([column[0] for column in value.description], value.fetchall())
    if isinstance(value, str) and not isinstance(value, Enum):
        return "".join(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return _as_text(bytes(value))
    if isinstance(value, Iterable) and not isinstance(
        value, IOBase | type | Enum | IPv4Network | IPv6Network
    ):
        return _items(value)
    if isinstance(value, IOBase):  # pydantic would read it as a list of lines
        _refuse(value)
    return to_jsonable_python(value, fallback=_refuse)


def _from_pandas(table: Any) -> Any:
    """An index that only numbers the rows is left out. Any other holds data."""
    index = table.index
    has_labels = any(index.names) or index.dtype.kind not in "iu"
    if table.ndim == 1:
        is_numbered = not has_labels and list(index) == list(range(len(index)))
        return list(table.array) if is_numbered else _record(zip(index, table.array, strict=True))
    if has_labels:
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
