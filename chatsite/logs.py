import logging


class BriefRefusals(logging.Filter):
    """A request refused for safety, or an MCP server's stray output, needs no traceback of the check."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith(("django.security", "mcp.client.stdio")):
            record.exc_info = None
            record.exc_text = None
        return True
