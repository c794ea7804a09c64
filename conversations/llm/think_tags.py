"""Some servers leave a model's reasoning in its text, between tags at the start."""

import re
from collections.abc import Callable

from conversations.llm.text import StreamedText

TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
# Where the chat template writes the opening tag, the model sends only this.
LONE_CLOSER = re.compile(r"^</think>$", re.MULTILINE)


class Sorter:
    """Sends each piece of streamed content to the reasoning or to the text."""

    def __init__(self, text: StreamedText, reasoning: StreamedText) -> None:
        self.text = text
        self.reasoning = reasoning
        self.tag = ""
        self.add: Callable[[str], None] = self._add_first
        self._held = ""

    def flush(self) -> None:
        """At the end, what might have been the start of a tag is not one."""
        (self.reasoning if self.tag else self.text).add(self._held)
        self._held = ""

    def _add_first(self, piece: str) -> None:
        start = (self._held + piece).lstrip()
        self.tag = next((tag for tag in TAGS if start.startswith(tag)), "")
        if self.tag:
            self._held = ""
            self.add = self._add_reasoning
            self.add(start.removeprefix(self.tag))
        elif any(tag.startswith(start) for tag in TAGS):
            self._held = (self._held + piece)[-100:]
        else:
            self.add = self.text.add
            self.add(self._held + piece)
            self._held = ""

    def _add_reasoning(self, piece: str) -> None:
        closer = TAGS[self.tag]
        thought, found, rest = (self._held + piece).partition(closer)
        held = 0 if found else next(n for n in range(len(closer), -1, -1) if thought.endswith(closer[:n]))
        self._held = thought[len(thought) - held :]
        thought = thought[: len(thought) - held]
        self.reasoning.add(thought if self.reasoning.read() else thought.lstrip())
        if found:
            self.add = self._add_after_reasoning
            self.add(rest)

    def _add_after_reasoning(self, piece: str) -> None:
        if piece.strip():
            self.add = self.text.add
            self.add(piece.lstrip())


def split(content: str) -> tuple[str, str]:
    """A whole message's text and reasoning."""
    if closer := lone_closer(content):
        return content[closer.end() :].lstrip(), content[: closer.start()].strip()
    sorter = Sorter(StreamedText(), StreamedText())
    sorter.add(content)
    sorter.flush()
    return sorter.text.read(final=True), sorter.reasoning.read(final=True)


def lone_closer(content: str) -> re.Match[str] | None:
    """Unless the answer is about these tags, which it would then have opened or put in a code block."""
    closer = LONE_CLOSER.search(content) if "</think>" in content else None
    before = content[: closer.start()] if closer else ""
    return None if "<think>" in before or before.count("```") % 2 else closer
