import pytest

from conversations.demo.planner import calls_for

NOW = "get_current_weather"
DAYS = "get_n_day_weather_forecast"
TIME = "get_time"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("北京和上海现在的天气和时间分别是多少？", [(NOW, "北京"), (NOW, "上海"), (TIME, "北京"), (TIME, "上海")]),
        ("未来5天深圳的天气会怎么样？", [(DAYS, "深圳", 5)]),
        ("杭州未来三天天气", [(DAYS, "杭州", 3)]),
        ("明天广州会下雨吗", [(DAYS, "广州", 2)]),
        ("乌鲁木齐、纽约和伦敦现在几点", [(TIME, "乌鲁木齐"), (TIME, "纽约"), (TIME, "伦敦")]),
        ("What's the weather and time in Paris and Tokyo?", [(NOW, "Paris"), (NOW, "Tokyo"), (TIME, "Paris"), (TIME, "Tokyo")]),
        ("what time is it in new york", [(TIME, "new york")]),
        ("Time in Paris, Texas?", [(TIME, "Paris, Texas")]),
        ("What time is it in Asia/Tokyo?", [(TIME, "Asia/Tokyo")]),
        ("Weather in Paris, London and São Paulo", [(NOW, "Paris"), (NOW, "London"), (NOW, "São Paulo")]),
        ("What's London's weather?", [(NOW, "London")]),
        ("Give me a ten-day forecast for Nice", [(DAYS, "Nice", 10)]),
        ("Forecast for Tokyo for two weeks", [(DAYS, "Tokyo", 14)]),
        ("杭州两周的天气", [(DAYS, "杭州", 14)]),
        ("What time is it in Narnia?", [(TIME, "Narnia")]),
        ("What is (1250 * 1.07 ** 10) / 12?", [("calculate", "(1250 * 1.07 ** 10) / 12")]),
        ("12乘以34等于多少", [("calculate", "12*34")]),
        ("记一下：周五带伞", [("save_note", "周五带伞", "周五带伞")]),
        ("Show my notes", [("list_notes",)]),
        ("Tell me a joke", []),
        ("你好", []),
    ],
)  # fmt: skip
def test_the_planner_reads_questions(question, expected):
    assert [(name, *arguments.values()) for name, arguments in calls_for(question, [], "")] == expected


def test_a_follow_up_keeps_the_topic():
    assert calls_for("上海呢？", ["北京现在几点？"], "") == [(TIME, {"city": "上海"})]


def test_the_answer_comes_from_the_results_and_marks_sample_weather(chat, offline):
    trace = chat.ask("Weather in 北京? What is 6 * 7?", assistant=offline)
    temperature = trace.calls[1].summary.split()[0]
    assert "**42**" in trace.answer and temperature in trace.answer and "sample data" in trace.answer


def test_it_honours_the_tool_choice(chat, offline):
    assert chat.ask("Time in Oslo?", assistant=offline, tool_choice="none").calls == []
    assert [call.name for call in chat.ask("Oslo", assistant=offline, tool_choice=DAYS).calls] == [DAYS]
    assert chat.ask("Hi", assistant=offline, tool_choice="required").calls[0].status == "succeeded"
    assert "OPENAI_API_KEY" in chat.ask("Tell me a joke", assistant=offline).answer
