import logging


class BriefRefusals(logging.Filter):
    """A request refused for safety is logged on one line: its traceback would show only Django's checks."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("django.security"):
            record.exc_info = None
            record.exc_text = None
        return True
