"""Which calls a branch has already made."""

import json

from conversations.llm.literals import structure
from tools.arguments import MAX_COMPARED_CHARS, comparable


class CallsSoFar:
    def __init__(self) -> None:
        # In order, each with the depth of the turn that first made it.
        self.first_made: dict[tuple[str, str], int] = {}

    def add(self, tool: str, arguments: str, depth: int = 0) -> bool:
        """Returns whether it had been made before."""
        if arguments.startswith("{'") and len(arguments) <= MAX_COMPARED_CHARS:  # an imported Python repr
            arguments = json.dumps(structure(arguments) or arguments)
        request = (tool, comparable(arguments))
        is_repeated = request in self.first_made
        self.first_made.setdefault(request, depth)
        return is_repeated

    def go_back_to(self, depth: int) -> None:
        while self.first_made and next(reversed(self.first_made.values())) >= depth:
            self.first_made.popitem()
