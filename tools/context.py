from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Context:
    """Given to a parameter annotated with this class. The model neither sees nor sets it."""

    user: Any = None
    progress: Callable[[str], None] = lambda text: None
    sample_data: bool = False
    conversation: Any = None
    # The language that the user reads the site in: "en" or "zh-hans".
    language: str = "en"
