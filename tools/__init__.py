"""What a tool's author imports."""

from tools.context import Context
from tools.definition import tool
from tools.results import Chart, File, Result, ToolError

__all__ = ["Chart", "Context", "File", "Result", "ToolError", "tool"]
