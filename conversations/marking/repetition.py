"""Which calls a branch has already made."""

from conversations.models import ToolCall
from tools.arguments import comparable


def request_of(tool: str, arguments: str) -> tuple[str, str]:
    return tool, comparable(arguments)


class CallsSoFar:
    def __init__(self) -> None:
        # In order, each with the depth of the turn that first made it.
        self.first_made: dict[tuple[str, str], int] = {}

    def add(self, call: ToolCall, depth: int) -> bool:
        """Returns whether it had been made before."""
        request = request_of(call.name, call.arguments)
        is_repeated = request in self.first_made
        self.first_made.setdefault(request, depth)
        return is_repeated

    def go_back_to(self, depth: int) -> None:
        while self.first_made and next(reversed(self.first_made.values())) >= depth:
            self.first_made.popitem()
