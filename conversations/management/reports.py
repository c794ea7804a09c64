"""What `ask --json` prints. It imports no Django, since it also reports that the settings are bad."""

from typing import Any

Report = dict[str, Any]


def report(
    status: str,
    error: str | None,
    conversation: str | None = None,
    answer: str = "",
    tool_calls: list[Any] | None = None,
    usage: dict[str, int | None] | None = None,
    unsourced: list[Any] | None = None,
) -> Report:
    return {
        "conversation": conversation,
        "status": status,
        "error": error,
        "answer": answer,
        "tool_calls": tool_calls or [],
        "usage": usage,
        "unsourced": unsourced or [],
    }
