"""Reads a question with a few rules and decides which tools to call."""

import re
from collections.abc import Iterator

from conversations.llm.request import Json
from tools.arguments import BadArguments, decode_object
from tools.builtin import places

Call = tuple[str, Json]

FORECAST = re.compile(
    r"预报|未来|明天|后天|[这下本一两]周|几天|forecast|tomorrow|week|\b(next|coming)\b.*days", re.I
)
WEATHER = re.compile(
    r"天气|气温|温度|下雨|下雪|[冷热][不吗]|多少度|weather|temperature|\b(rain|snow|hot|cold)", re.I
)
TIME = re.compile(r"时间|几点|时差|\btime\b|\bclock\b", re.I)
LIST_NOTES = re.compile(
    r"(我的|查看|列出|哪些|所有).{0,4}(笔记|备忘)|\b(my|list|show)\b.{0,12}\bnotes\b", re.I
)
SAVE_NOTE = re.compile(
    r"(?:记下|记住|记一下|(?:保存|存|记)[^：:]{0,6}(?:笔记|备忘))[：:，,\s]*(?P<zh>.*)"
    r"|\b(?:(?:save|take|make|add)\b[^:]{0,16}\bnote\b|remember(?: that)?\b)[:,\s]*(?P<en>.*)",
    re.I | re.S,
)
TERM = r"(?:(?:sqrt|log|sin|cos|abs|factorial)?[(（]\s*)*-?\d+(?:\.\d+)?(?:\s*[)）])*"
ARITHMETIC = re.compile(rf"{TERM}(?:\s*(?:\*\*|[-+*/×÷^%])\s*{TERM})+|(?:sqrt|factorial)\(\d+\)")
SPOKEN_OPERATORS = {
    "乘以|乘|times|multiplied by|(?<=\\d) ?x(?= ?\\d)": "*",
    "除以|divided by": "/",
    "加上|加|plus": "+",
    "减去|减|minus": "-",
    "% of": "/100*",
}
NUMBERS = [
    "一 one", "二 两 two", "三 three", "四 four", "五 five", "六 six", "七 seven", "八 eight", "九 nine",
    "十 ten", "十一 eleven", "十二 twelve", "十三 thirteen", "十四 fourteen", "十五 fifteen", "十六 sixteen",
]  # fmt: skip
# Words of the question itself, some of which are also towns.
STOP_WORDS = set(
    "what whats how is it the in at and or of for time weather now today tomorrow week day days next will be "  # noqa: SIM905
    "like me tell show please forecast rain snow hot cold nice best much many a an i to on about there right "
    "current local temperature compare this does do go going you can "
    "天气 时间 现在 今天 明天 后天 未来 多少 怎么 如何 分别 温度 气温 预报 几点 一下 请问 当地".split()
)


def calls_for(question: str, earlier: list[str], last_answer: str) -> list[Call]:
    """`earlier` holds the previous questions, newest first, for follow-ups such as "and Paris?"."""
    if note := SAVE_NOTE.search(question):
        text = (note["zh"] or note["en"] or "").strip(" .。") or last_answer
        return [("save_note", {"title": _title(text), "text": text})] if text else []
    if LIST_NOTES.search(question):
        return [("list_notes", {})]
    calls: list[Call] = [("calculate", {"expression": found}) for found in expressions(question)]
    clauses = [clause for clause in re.split(r"[?？。;；!！\n]", question) if clause.strip()]
    for clause in clauses:
        if _asks_about_places(clause):
            cities = cities_in(clause) or next(filter(None, map(cities_in, [question, *earlier])), [])
            calls += _place_calls(clause, cities)
        elif topic := next(filter(_asks_about_places, [*clauses, *earlier[:3]]), None):
            calls += _place_calls(topic, cities_in(clause, guess=False))
    return [call for n, call in enumerate(calls) if call not in calls[:n]]


def spelled_out(question: str, offered: list[str]) -> list[Call]:
    """`name {"argument": 1}` calls any tool, so that authors can try theirs without a model."""
    name, _, rest = question.strip().partition(" ")
    try:
        return [(name, decode_object(rest))] if name in offered else []
    except BadArguments:
        return []


def forced_calls(name: str, question: str) -> list[Call]:
    """The best arguments that the question offers for a tool that must be called."""
    cities = cities_in(question) or ["北京" if places.CHINESE.search(question) else "London"]
    arguments: dict[str, list[Json]] = {
        "get_time": [{"city": city} for city in cities],
        "get_current_weather": [{"location": city} for city in cities],
        "get_n_day_weather_forecast": [{"location": city, "num_days": _days(question)} for city in cities],
        "calculate": [{"expression": found} for found in expressions(question) or [question]],
        "save_note": [{"title": _title(question), "text": question}],
    }
    return [(name, each) for each in arguments.get(name, [{}])]


def expressions(text: str) -> list[str]:
    text = re.sub(r"\d{4}-\d\d-\d\d|\d+-\d+ ?(天|day)", " ", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    for words, symbol in SPOKEN_OPERATORS.items():
        text = re.sub(words, symbol, text, flags=re.I)
    return [found.strip() for found in ARITHMETIC.findall(text)]


def cities_in(text: str, guess: bool = True) -> list[str]:
    found = dict(_chinese_cities(text)) | dict(_latin_cities(text, guess))
    if not found and guess:  # an unknown name is still asked about, so that the tool can say so
        unknown = re.match(r"\s*(?:请问)?([\u4e00-\u9fff]{2,6}?)的?(?:现在|今天|明天|天气|几点|时间)", text)
        found = {0: unknown[1]} if unknown and unknown[1][:2] not in STOP_WORDS else {}
    return list(dict.fromkeys(name for _, name in sorted(found.items())))


def _chinese_cities(text: str) -> Iterator[tuple[int, str]]:
    at = 0
    while at < len(text):
        run = re.match(r"[\u4e00-\u9fff]{2,8}", text[at : at + 8])
        candidates = [run[0][:length] for length in range(len(run[0]), 1, -1)] if run else []
        name = next((c for c in candidates if c not in STOP_WORDS and any(places.named(c))), "")
        if name:
            yield at, name
        at += len(name) or 1


def _latin_cities(text: str, guess: bool) -> Iterator[tuple[int, str]]:
    text = re.sub(r"['’]s\b", "  ", text)
    words = list(re.finditer(r"[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ'’./_-]*", text))
    taken = 0
    for n, word in enumerate(words):
        is_named = word[0].istitle() and re.search(r"\b(in|for) $", text[: word.start()])
        if word.start() < taken or (re.sub(r"\W", "", word[0].lower()) in STOP_WORDS and not is_named):
            continue
        spans = [text[word.start() : last.end()].rstrip(".") for last in reversed(words[n : n + 4])]
        introduced = re.search(r"(\b(in|for|at|and)|[和与、,])\s*$", text[: word.start()], re.I)
        name = next((span for span in spans if _is_city(span, bool(introduced))), "")
        if not name and guess and word[0][0].isupper() and (introduced or places.CHINESE.search(text)):
            name = word[0].rstrip(".")
        if name:
            taken = word.start() + len(name)
            yield word.start(), name


def _is_city(span: str, introduced: bool) -> bool:
    words = span.lower().split()
    if (len(words) > 1 and words[-1] in STOP_WORDS) or places.CHINESE.search(span):
        return False
    place = places.find(span)
    if place is None:
        return False
    # Without a word such as "in" before it, only a large city's name is taken for one.
    return introduced or place.population >= (100_000 if span[0].isupper() else 500_000)


def _title(text: str) -> str:
    line = text.partition("\n")[0]
    return line if len(line) <= 60 else line[:60].rsplit(" ", 1)[0] + "…"


def _asks_about_places(text: str) -> bool:
    return any(topic.search(text) for topic in (FORECAST, WEATHER, TIME))


def _place_calls(text: str, cities: list[str]) -> Iterator[Call]:
    if FORECAST.search(text) or (WEATHER.search(text) and _days(text, default=0)):
        yield from (("get_n_day_weather_forecast", {"location": c, "num_days": _days(text)}) for c in cities)
    elif WEATHER.search(text):
        yield from (("get_current_weather", {"location": city}) for city in cities)
    if TIME.search(text):
        yield from (("get_time", {"city": city}) for city in cities)


def _days(text: str, default: int = 5) -> int:
    if counted := re.search(
        r"(\d{1,3}|[一二两三四五六七八九十]+|[a-z]+)[ -]?(天(?!气)|日|days?\b|个?(?:周|星期)|weeks?\b)",
        text,
        re.I,
    ):
        count = counted[1].lower()
        spelled = next((n for n, names in enumerate(NUMBERS, 1) if count in names.split()), 0)
        if count.isdecimal() or spelled:
            return (spelled or int(count)) * (1 if counted[2][0] in "天日dD" else 7)
    spans = {"后天": 3, "明天|tomorrow": 2, "周|week": 7}
    return next((days for words, days in spans.items() if re.search(words, text, re.I)), default)
