"""What a tool can hand back."""

import json
import mimetypes
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator
from pydantic.dataclasses import dataclass as validated

from tools.json_values import plain


class ToolError(Exception):
    """An expected failure. The model gets the message, and no traceback is kept."""


# So that a column of a DataFrame, or an array, can be drawn as it is.
AsList = BeforeValidator(lambda values: values if isinstance(values, str) else plain(list(values)))


@validated(frozen=True, config={"coerce_numbers_to_str": True})
class Chart:
    labels: Annotated[Sequence[str], AsList]
    series: Mapping[str, Annotated[Sequence[FiniteFloat | None], AsList]]
    kind: Literal["line", "bar"] = "line"
    unit: str = ""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not (1 <= len(self.labels) <= 500 and 1 <= len(self.series) <= 6):
            raise ValueError("a chart takes 1 to 500 labels and 1 to 6 series")
        if any(len(values) != len(self.labels) for values in self.series.values()):
            raise ValueError("each series needs one value per label")
        return self


@validated(frozen=True)
class File:
    """A download, or an inline image if it is a PNG, JPEG, GIF or WebP."""

    name: str
    data: bytes
    media_type: str = ""

    @property
    def type(self) -> str:
        return self.media_type or mimetypes.guess_type(self.name)[0] or "application/octet-stream"


@validated(frozen=True, config={"coerce_numbers_to_str": True})
class Result:
    """A value for the model, with extras for the people who read the trace."""

    value: Any = None
    summary: str = ""
    chart: Chart | None = None
    files: Annotated[Sequence[File], Field(max_length=1000)] = ()
    credit: tuple[str, str] | None = None

    @classmethod
    def of(cls, returned: object) -> "Result":
        match returned:
            case Result():
                return returned
            case File():
                return cls(files=[returned])
            case bytes():
                return cls(files=[File("output.bin", returned)])
            case Chart():
                return cls(returned, chart=returned)
        return cls(returned)

    @property
    def text(self) -> str:
        if self.value is None or isinstance(self.value, str):
            return self.value or ""
        return json.dumps(plain(self.value), ensure_ascii=False)
