import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import actions
from conversations.interchange.archive_export import as_archive
from conversations.interchange.importing import import_file
from conversations.models import Assistant, Conversation, Message, ToolCall
from conversations.refusals import Refused
from conversations.sharing import documents
from tests.support.provider import calls, delta, refuses, says, usage


@pytest.fixture
def original(chat, provider):
    """A chart and files, a failure, a denial, a retry, a failed turn and a second branch."""
    first = calls(
        ("rich", {"label": "北京"}), ("fail", {"how": "crash"}), ("save_note", {"title": "a", "text": "b"})
    )
    provider.will(refuses("Busy", 503), [delta(reasoning_content="Hm"), usage(9, 4), *first], says("Done."))
    chat.decide(chat.ask("First").calls[-1], approved=False, reason="Not now")
    provider.will([delta(content="So far")])
    failed = chat.ask("Second")
    chat.edit(failed, "Second, edited")
    Conversation.objects.update(head=failed.turn)
    return Conversation.objects.get()


def imported(user, text):
    return import_file(user, io.BytesIO(text.encode()))[0]


def test_an_archive_imports_as_the_same_trace(original, stranger, as_user):
    text = as_user(original.owner).get(f"/c/{original.pk}/export.archive").text
    copy = imported(stranger, text)
    assert as_archive(copy) == text and imported(stranger, text) == copy
    assert (copy.turns.count(), copy.head.question) == (3, "Second")

    def drawn(conversation):
        return re.sub(r"<span>Imported</span>|\s", "", documents.as_html(conversation, "A"))

    assert drawn(copy) == drawn(original)
    assert all(shown in drawn(copy) for shown in ('data-status="denied"', "<svg", "data:image/png", "Sofar"))


def test_an_archive_can_be_carried_on_and_neither_passes_for_real_calls_nor_costs_again(
    original, chat, as_user, admin
):
    chat.pk = imported(chat.user, as_archive(original)).pk
    assert chat.ask().answer == "OK."
    assert set(ToolCall.objects.filter(turn__conversation=chat.pk).values_list("origin", "decided_by")) == {
        ("import", None)
    }
    assert as_user(admin).get("/review/dashboard/").context["tokens"]["model"][0]["input"] == 9


def test_an_archive_has_no_more_than_its_owner_may_see(original):
    ToolCall.objects.update(verdict="bad", verdict_note="REVIEWED", traceback="TRACEBACK")
    assert "helpful assistant" in as_archive(original)
    Assistant.objects.update(prompt_is_private=True)
    assert not re.search("helpful assistant|REVIEWED|TRACEBACK|127.0.0.1", as_archive(original))


def test_a_running_turn_is_left_out_and_an_archive_too_large_to_import_is_refused(original, chat, settings):
    before = as_archive(original)
    turn = chat.send("Third")
    assert as_archive(Conversation.objects.get()) == before
    actions.stop(chat.user, turn.pk)
    settings.MAX_IMPORT_BYTES = 1000
    with pytest.raises(Refused, match="TRACECHAT_MAX_IMPORT_BYTES"):
        as_archive(original)


def test_the_openai_export_comes_back_with_its_denial_and_without_our_filler(original, stranger, as_user):
    Conversation.objects.update(head=original.turns.get(status="failed"))
    copy = imported(stranger, as_user(original.owner).get(f"/c/{original.pk}/export.json").text)
    assert ToolCall.objects.get(turn__conversation=copy, name="save_note").status == "denied"
    assert not Message.objects.filter(content__contains="without an answer").exists()


def places_in(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        if key != "tools":
            yield from places_in(item)


def test_a_damaged_archive_is_refused_or_can_be_shown(original, as_user):
    text = as_archive(original)
    client = as_user(original.owner)

    @settings(max_examples=60)
    @given(
        st.integers(0, 10_000),
        st.sampled_from([None, 0, 1, 7, -1, "", "running", "javascript:x", [], {}, True]),
    )
    def check(number, value):
        damaged = json.loads(text)
        places = list(places_in(damaged))
        holder, key = places[number * 7919 % len(places)]
        holder[key] = value
        try:
            copy = imported(original.owner, json.dumps(damaged))
        except Refused:
            return
        for path in (f"/c/{copy.pk}/", f"/turns/{copy.turns.earliest('pk').pk}/inspector/?tab=requests"):
            page = client.get(path)
            assert page.status_code == 200 and 'href="javascript' not in page.text

    check()
