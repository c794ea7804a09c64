"""Some servers leave a model's reasoning in its text, between tags at the start."""

import re

from conversations.llm.text import StreamedText

TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "◁think▷": "◁/think▷",
}
# Where the chat template writes the opening tag, the model sends only this.
LONE_CLOSER = re.compile(r"(?<=[^\s:：])[ ]*\n</think>$", re.MULTILINE)


class Sorter:
    """Sends each piece of streamed content to the reasoning or to the text."""

    def __init__(self, text: StreamedText, reasoning: StreamedText) -> None:
        self.text = text
        self.reasoning = reasoning
        # The last tag that was opened.
        self.tag = ""
        self._is_thinking = False
        self._is_answering = False
        # What may be the start of a tag.
        self._held = ""
        self._last_thought = ""

    def add(self, piece: str) -> None:
        while piece and not self._is_answering:
            piece = self._held + piece
            self._held = ""
            piece = self._read_thought(piece) if self._is_thinking else self._read_start(piece)
        self.text.add(piece)

    def flush(self) -> None:
        (self.reasoning if self._is_thinking else self.text).add(self._held)
        self._held = ""

    def _read_start(self, piece: str) -> str:
        """At the very start, and again after each block of reasoning. Returns what is left."""
        start = piece.lstrip()
        if tag := next((tag for tag in TAGS if start.startswith(tag)), ""):
            self.tag = tag
            self._is_thinking = True
            return start.removeprefix(tag)
        if any(tag.startswith(start) for tag in TAGS):
            self._held = piece[-100:]
            return ""
        self._is_answering = True
        return start if self.tag else piece

    def _read_thought(self, piece: str) -> str:
        closer = TAGS[self.tag]
        thought, found, rest = piece.partition(closer)
        if not found:
            self._held = next(closer[:n] for n in range(len(closer), -1, -1) if thought.endswith(closer[:n]))
        self._think(thought.removesuffix(self._held))
        if found and self._last_thought.endswith(" `"):  # it is quoting the tag
            self._think(closer)
        elif found:
            self._is_thinking = False
        return rest

    def _think(self, thought: str) -> None:
        thought = thought if self._last_thought else thought.lstrip()
        self.reasoning.add(thought)
        self._last_thought = (self._last_thought + thought)[-2:]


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
