import re
from datetime import timedelta

import pytest
from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from conversations.engine import worker
from conversations.models import Conversation
from conversations.presenters import briefs, values
from tests.support.provider import calls, says


def test_the_sidebar_pages_groups_and_searches(chat, provider, as_user, user, stranger):
    provider.will(says("It is in 北京"))
    chat.ask("  Where is\nthe palace?")
    Conversation.objects.create(owner=stranger, title="北京")
    yesterday = timezone.now() - timedelta(days=1)
    Conversation.objects.bulk_create(
        Conversation(owner=user, title=f"Old {n}", updated_at=yesterday) for n in range(40)
    )

    def listed(query):
        return re.findall(r'<(?:h2|span class="clipped")>(.*?)<', as_user(user).get(f"/c/?{query}").text)

    assert listed("")[:3] == ["Today", "Where is the palace?", "Yesterday"]
    assert len(listed("offset=30")) == 11
    assert listed("q=北京") == listed("q=PALACE") == ["Today", "Where is the palace?"]


def test_a_large_output_loads_on_demand(chat, provider, as_user, user):
    provider.will(calls(("awkward", {"kind": "long", "size": 5_000_000})))
    url = f"/calls/{chat.ask().calls[0].pk}/output/"
    client = as_user(user)
    assert len(client.get(f"/c/{chat.pk}/").content) < 50_000
    assert "offset=40000" in client.get(url).text and "offset" not in client.get(f"{url}?offset=4960000").text
    assert len(client.get(f"{url}?download").content) == 5_000_000


def test_chinese_is_unescaped_and_half_written_arguments_are_readable():
    assert values.readable('{"city": "\\u5317\\u4eac"}') == '{"city": "北京"}'
    assert briefs.of_arguments('{"days": 5, "city": "深') == "5, 深"


def test_pages_and_errors_follow_the_browsers_language(as_user, user):
    client = as_user(user, accept_language="zh-CN,zh;q=0.9")
    assert "发送" in client.get("/").text and "这里没有内容" in client.get("/nothing/").text
    client.post("/language/", {"language": "en"})
    assert 'aria-label="Send"' in client.get("/").text


@pytest.mark.parametrize(
    ("path", "queries"),
    [
        ("/", 9),
        ("/c/{pk}/", 15),
        ("/c/{pk}/replay/", 13),
        ("/review/", 13),
        ("/review/dashboard/", 34),
        ("/tools/", 9),
    ],
)
def test_a_page_makes_this_many_queries_however_long_the_history(
    chat, provider, as_user, reviewer, path, queries
):
    chat.user = reviewer
    client = as_user(reviewer)
    counts = []
    for _ in range(2):
        provider.will(calls(("ping", {}), ("echo", {"text": "x"})))
        chat.ask()
        with CaptureQueriesContext(connection) as captured:
            assert client.get(path.format(pk=chat.pk)).status_code == 200
        counts.append(len(captured))
    assert counts == [queries, queries]


def test_a_turn_with_four_calls_makes_this_many_queries(chat, provider, monkeypatch):
    statements = []
    execute = CursorWrapper._execute_with_wrappers

    def counted(cursor, sql, *arguments, **options):
        statements.append(sql)
        return execute(cursor, sql, *arguments, **options)

    monkeypatch.setattr(worker, "HEARTBEAT_SECONDS", 60)
    provider.will(calls(*[("get_time", {"city": "Paris"})] * 4))
    turn = chat.send()
    monkeypatch.setattr(CursorWrapper, "_execute_with_wrappers", counted)
    chat.run(turn)
    assert sum(not sql.startswith(("BEGIN", "SET LOCAL")) for sql in statements) == 32
