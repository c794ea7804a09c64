"""Words the tools' real results as an answer, in the language of the question."""

import json
import re

from conversations.llm.request import Json
from tools.builtin.weather import SAMPLE_SOURCE

HELP = (
    "I'm the **offline demo**: a few rules, not a language model. I can look up the weather, a forecast or "
    "the time in a city, do arithmetic and keep notes. Try *What's the weather and time in Paris and Tokyo?*"
    "\n\nTo talk to a real model, an admin opens **Settings** in the sidebar, or sets `OPENAI_API_KEY`.",
    "我是**离线演示**助手，只有几条规则，并非语言模型。我可以查询城市的天气、预报和时间，做算术，以及记笔记。"
    "试试：*北京和上海现在的天气和时间分别是多少？*\n\n要使用真正的模型，请管理员打开侧边栏的**设置**页面，"
    "或设置 `OPENAI_API_KEY`。",
)
TOOLS_OFF = (
    "That needs a tool which is switched off for this message, and I don't make answers up.",
    "回答这个问题需要的工具在这条消息中已关闭，我不会编造答案。",
)
SAMPLE = ("*The weather here is sample data, not real weather.*", "*以上天气为示例数据，并非真实天气。*")
FAILED = ("`{name}` gave no result: {result}", "工具没有得到结果。{result}")
DENIED = ("You denied `{name}`, so it did not run. {result}", "你拒绝了这次调用，所以它没有运行。{result}")
RAN = ("`{name}` ran. Open its row above to see the result.", "`{name}` 已运行，展开上面的一行即可查看结果。")
NO_NOTES = ("You have no notes yet.", "你还没有笔记。")
SENTENCES = {
    "get_time": (
        "In {city} it is **{time}** on {date} ({place}).",
        "{city}现在是 **{time}**（{date}，{weekday}）。",
    ),
    "get_current_weather": (
        "{location}: **{temperature_c}°C**, {condition}, humidity {humidity_percent}%.",
        "{location}：**{temperature_c}°C**，{condition}，湿度 {humidity_percent}%。",
    ),
    "get_n_day_weather_forecast": (
        "The {num_days}-day forecast for {location}:\n\n| Date | Sky | High | Low |\n|---|---|--:|--:|",
        "{location}未来 {num_days} 天的天气：\n\n| 日期 | 天气 | 最高 | 最低 |\n|---|---|--:|--:|",
    ),
    "calculate": ("`{expression}` = **{result}**", "`{expression}` = **{result}**"),
    "save_note": ("I saved the note “{title}”.", "已保存笔记“{title}”。"),
}
DAY = "\n| {date} | {condition} | {high_c}°C | {low_c}°C |"


def from_results(results: list[tuple[str, Json, str]], chinese: bool) -> str:
    parts = [_describe(name, arguments, result, chinese) for name, arguments, result in results]
    if any(source in result for _, _, result in results for source in SAMPLE_SOURCE):
        parts.append(SAMPLE[chinese])
    return "\n\n".join(parts)


def _describe(name: str, arguments: Json, result: str, chinese: bool) -> str:
    if result.startswith("Error: The user denied"):
        return DENIED[chinese].format(name=name, result=_literal(result.partition("reason: ")[2]))
    if result.startswith("Error: "):
        return FAILED[chinese].format(name=name, result=_literal(result.removeprefix("Error: ")))
    try:
        value = json.loads(result)
        if name == "list_notes":
            notes = [f"- {_literal(note['text'] or note['title'])}" for note in value]
            return "\n".join(notes) or NO_NOTES[chinese]
        days = "".join(DAY.format(**day) for day in value.get("forecast", []))
        return SENTENCES[name][chinese].format(**(arguments | value)) + days
    except (ValueError, LookupError, TypeError, AttributeError):  # a tool that the demo has no words for
        is_short = len(result) <= 80 and "\n" not in result
        return f"`{name}`: **{_literal(result)}**" if is_short else RAN[chinese].format(name=name)


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|#])", r"\\\1", " ".join(text.split()))
