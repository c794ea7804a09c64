import re
from datetime import timedelta

import pytest
from django.utils import timezone

from conversations import actions
from conversations.models import Attachment, Share, SiteSettings, ToolCall
from conversations.sharing import documents
from tests.support.marked import answers, asks, imported, looks_up
from tests.support.provider import calls, delta, refuses, says


@pytest.fixture
def share(chat, as_user):
    def create(turn, **form):
        as_user(chat.user).post(f"/c/{chat.pk}/share/", {"last_turn": turn.pk, "audience": "anyone"} | form)
        return Share.objects.latest("pk")

    return create


def test_marks_show_no_prompt_and_nothing_of_outputs_that_a_link_left_out(user, as_user, client):
    result = [{"region": "SECRET REGION", "SECRET_sales": 716997, "note": "x" * 6000}]
    steps = (asks("Sales?"), looks_up(result), answers("About 717k, with a fee of $12."))
    (trace,) = imported(user, *steps, prompt="SECRET RULE: the fee is $12.00.")
    form = {"last_turn": trace.turn.pk, "audience": "anyone"}
    as_user(user).post(f"/c/{trace.turn.conversation_id}/share/", form)
    link = Share.objects.get()
    page = client.get(link.get_absolute_url()).text
    assert re.findall(r'<span data-source="(\w+)"', page) == ["call", "prompt"]
    assert not re.search("SECRET|716997|12\\.00", page + link.frozen)


def test_marks_show_nothing_from_past_the_cut_in_a_long_output(user, as_user):
    rows = [{"id": f"U{10_000 + number}", "secret": f"SECRET-{number}-"} for number in range(1500)]
    (trace,) = imported(user, asks("Who?"), looks_up(rows), answers("U11400."))
    as_user(user).post(
        f"/c/{trace.turn.conversation_id}/share/", {"last_turn": trace.turn.pk, "outputs": "on"}
    )
    frozen = Share.objects.get().frozen
    assert "SECRET-1400-" in str(trace.turn.marks)
    assert "SECRET-14-" in frozen and "SECRET-1400-" not in frozen


def test_a_link_never_carries_what_it_promises_not_to(
    chat, provider, assistant, user, reviewer, share, client, as_user
):
    assistant.system_prompt = "SYSTEM PROMPT"
    assistant.save()
    user.is_staff = True
    user.save()
    provider.will(says("OTHER ANSWER"))
    first = chat.ask("OTHER BRANCH")
    made = calls(("fail", {"how": "crash"}), ("calculate", {"expression": "1111 * 1111"}))
    provider.will(refuses("PROVIDER ACCOUNT", 503), [delta(reasoning="REASONING"), *made], says("The answer"))
    shown = chat.edit(first, "The question").turn
    ToolCall.objects.update(verdict="bad", verdict_note="REVIEW NOTE", verdict_by=reviewer)
    files = [as_user(user).get(f"/c/{chat.pk}/export.{kind}") for kind in ("html", "md")]
    exported = "".join(file["Content-Disposition"] + file.text for file in files)
    chat.ask("SAID WHILE PREVIEWING")
    link = share(shown, outputs="on")
    chat.ask("LATER TURN")

    response = client.get(link.get_absolute_url())
    assert all(text in response.text for text in ("The question", "The answer", "1234321", "on fire"))
    never = [
        *(
            "OTHER BRANCH",
            "OTHER ANSWER",
            "SAID WHILE PREVIEWING",
            "LATER TURN",
            "SYSTEM PROMPT",
            "REASONING",
        ),
        *(
            "Traceback",
            "sample_tools.py",
            "owner",
            "reviewer",
            "REVIEW NOTE",
            "PROVIDER ACCOUNT",
            provider.url,
            str(chat.pk),
        ),
    ]
    assert [text for text in never if text in response.text + link.frozen] == []
    assert "1234321" in exported and [text for text in never if text in exported] == []
    assert "noindex" in response["X-Robots-Tag"]


def test_an_export_keeps_a_title_that_its_owner_chose(chat, user, as_user):
    chat.ask()
    actions.rename(user, chat.pk, "Chosen")
    assert as_user(user).get(f"/c/{chat.pk}/export.md").text.startswith("# Chosen\n")


def test_the_preview_is_the_page(chat, provider, share, client, as_user):
    provider.will(calls(("calculate", {"expression": "1111 * 1111"})))
    link = share(chat.ask().turn)
    pages = (as_user(chat.user).get(f"/c/{chat.pk}/share/?chosen"), client.get(link.get_absolute_url()))
    preview, shared = (re.search(r"<article.*</article>", page.text, re.S)[0] for page in pages)
    assert preview == shared and "1111 * 1111" in shared and "1234321" not in pages[1].text + link.frozen


def test_files_go_with_outputs(chat, provider, share, client):
    provider.will(calls(("rich", {"label": "x"})))
    turn = chat.ask().turn
    urls = [
        f"{share(turn, **form).get_absolute_url()}files/{Attachment.objects.first().pk}/"
        for form in ({"outputs": "on"}, {})
    ]
    assert [client.get(url).status_code for url in urls] == [200, 404]


@pytest.mark.parametrize("ending", ["expired", "revoked", "switched off", "owner deactivated"])
def test_a_link_dies(chat, user, share, client, as_user, ending):
    link = share(chat.ask().turn, days=1)
    assert client.get(link.get_absolute_url()).status_code == 200
    assert link.expires_at - link.created_at > timedelta(hours=23)
    if ending == "expired":
        Share.objects.update(expires_at=timezone.now())
    elif ending == "revoked":
        as_user(user).post(f"/shares/{link.pk}/revoke/")
    elif ending == "switched off":
        SiteSettings.objects.update(sharing=False)
        assert share(link.conversation.head) == link
    else:
        user.is_active = False
        user.save()
    assert client.get(link.get_absolute_url()).status_code == 404


def test_a_new_link_is_for_people_signed_in_and_lasts_thirty_days(chat, provider, as_user, stranger, client):
    provider.will(calls(("rich", {"label": "x"})), says("Call 555-0100."))
    as_user(chat.user).post(f"/c/{chat.pk}/share/", {"last_turn": chat.ask().turn.pk, "outputs": "on"})
    link = Share.objects.get()
    assert round((link.expires_at - link.created_at) / timedelta(days=1)) == 30
    for path in (link.get_absolute_url(), f"{link.get_absolute_url()}files/{Attachment.objects.first().pk}/"):
        assert client.get(path)["Location"] == f"/accounts/login/?next={path}"
        assert as_user(stranger).get(path).status_code == 200


def test_a_link_that_never_expires_is_a_choice(chat, share):
    assert share(chat.ask().turn, days=0).expires_at is None


def test_an_html_export_with_too_many_files_is_refused_by_name(chat, provider, as_user, monkeypatch):
    monkeypatch.setattr(documents, "MAX_FILES_MB", 0)
    provider.will(calls(("rich", {"label": "x"})))
    chat.ask()
    response = as_user(chat.user).get(f"/c/{chat.pk}/export.html")
    assert response.status_code == 409 and "Share a link instead" in response.text
