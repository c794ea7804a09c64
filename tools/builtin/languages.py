from tools import Context

WEEKDAYS = [f"星期{day}" for day in "一二三四五六日"]
# For a call from plain Python.
IN_ENGLISH = Context()


def pick(context: Context, english: str, chinese: str) -> str:
    return chinese if context.language.startswith("zh") else english
