"""Conversations and feedback in the review console."""

import uuid

from conversations import actions
from conversations.review import reading
from tests.support.provider import calls, says


def titles(console, query=""):
    return [row.title for row, _ in console.get(f"/review/conversations/?{query}").context["rows"]]


def test_every_conversation_is_listed_and_found(console, chat, provider):
    provider.will(says("It costs 899 in MÜNCHEN."), calls(("fail", {"how": "expected"})))
    chat.ask("Unchecked")
    actions.delete(chat.user, chat.pk)
    chat.pk = uuid.uuid4()
    chat.ask("Checked")
    expected = {
        "": ["Checked", "Unchecked"],
        "calls=none": ["Unchecked"],
        "calls=failed": ["Checked"],
        "q=münchen": ["Unchecked"],
        "user=reviewer": [],
        "when=yesterday": [],
        "calls=nonsense": [],
        "page=2": [],
    }
    assert {query: titles(console, query) for query in expected} == expected


def test_a_conversation_is_read_whole_with_its_other_branches_and_cannot_be_changed(
    console, chat, provider, monkeypatch
):
    monkeypatch.setattr(reading, "TURNS_PER_PAGE", 2)
    provider.will(calls(("ping", {})), says("First"), says("Second"), says("Replaced"), says("Last"))
    chat.ask()
    chat.ask()
    replaced = chat.ask()
    chat.regenerate(replaced)
    path = f"/review/conversations/{chat.pk}/"
    page = console.get(path).text
    assert "First" in page and "Second" in page and "hx-post" not in page
    assert "<p>Last" in console.get(f"{path}?page=2").text
    assert "Replaced" in console.get(f"{path}?turn={replaced.turn.pk}").text
    assert f"{path}?turn={replaced.turn.pk}#" in console.get("/review/conversations/?q=replaced").text
    assert console.get(f"{path}?turn=999999").status_code == 404


def test_feedback_is_in_the_order_given_and_can_be_filtered(console, chat, as_user):
    older = chat.ask("Older").turn
    newer = chat.ask("Newer").turn
    owner = as_user(chat.user)
    assert 'name="comment"' not in owner.post(f"/turns/{newer.pk}/rate/", {"rating": 1}).text
    assert 'name="comment"' in owner.post(f"/turns/{older.pk}/rate/", {"rating": -1}).text
    owner.post(f"/turns/{older.pk}/rate/", {"rating": -1, "comment": "<b>没查</b>"})

    def rated(query=""):
        return [trace.turn.pk for trace in console.get(f"/review/feedback/?{query}").context["traces"]]

    assert rated() == [older.pk, newer.pk]
    assert rated("kind=bad") == rated("kind=comment") == rated("q=没查") == [older.pk]
    assert rated("user=reviewer") == []
    assert "&lt;b&gt;没查" in console.get("/review/feedback/").text
    owner.post(f"/turns/{older.pk}/rate/", {"rating": 1})
    assert rated("kind=comment") == []
