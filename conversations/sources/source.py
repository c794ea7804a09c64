"""Something that the model was given: a tool's result or file, a user's message or a prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from conversations.sources.echoes import Echoes
from conversations.sources.places import Place


@dataclass(eq=False)
class Source:
    kind: Literal["call", "file", "message", "prompt"]
    # A result may be megabytes, so it is fetched when its time comes.
    read: Callable[[], str]
    # Its turn's depth, and its call's or round's place in that turn. These outlast an export.
    depth: int
    number: int = 0
    tool: str = ""
    arguments: str = ""
    file_name: str = ""
    # Of a result.
    size: int = 0
    ask_if_private: Callable[[], bool] = bool

    @property
    def is_result(self) -> bool:
        return self.kind in ("call", "file")

    @cached_property
    def is_private(self) -> bool:
        return self.ask_if_private()

    @cached_property
    def echoes(self) -> Echoes:
        return Echoes(self.arguments)


class Candidate(NamedTuple):
    source: Source
    place: Place
    # Later sources have higher ones.
    order: int
    is_echo: bool
    is_rounded: bool = False
