"""Every route, as each kind of person. A route that is missing from the table fails the test."""

import re
import uuid

import pytest
from django.db import transaction
from django.urls import URLResolver, get_resolver

from conversations import actions
from conversations.chat import sidebar
from conversations.models import Attachment, Share, SiteSettings
from tests.support.provider import calls

EVERYONE = {"visitor", "owner", "stranger", "reviewer", "admin"}
SIGNED_IN = EVERYONE - {"visitor"}
OWNER = {"owner"}
ADMIN = {"admin"}
REVIEWERS = {"reviewer", "admin"}
ROUTES = {
    "GET /": SIGNED_IN,
    "GET /c/": SIGNED_IN,
    "POST /c/options/": SIGNED_IN,
    "GET /c/{conversation}/": OWNER,
    "GET /c/{conversation}/latest/": OWNER,
    "GET /c/{conversation}/until/{turn}/": OWNER,
    "POST /c/{conversation}/send/": OWNER,
    "POST /c/{conversation}/rename/": OWNER,
    "POST /c/{conversation}/delete/": OWNER,
    "GET /c/{conversation}/replay/": OWNER,
    "GET /c/{conversation}/share/": OWNER,
    "POST /c/{conversation}/share/": OWNER,
    "GET /c/{conversation}/export.json": OWNER,
    "GET /c/{conversation}/export.archive": OWNER,
    "POST /turns/{turn}/stop/": OWNER,
    "POST /turns/{turn}/retry/": OWNER,
    "POST /turns/{turn}/branch/": OWNER,
    "POST /turns/{turn}/show/": OWNER,
    "POST /turns/{turn}/rate/": OWNER,
    "GET /turns/{turn}/edit/": OWNER,
    "GET /turns/{turn}/regenerate/": OWNER,
    "GET /turns/{turn}/answer/": OWNER,
    "GET /turns/{turn}/inspector/?tab=requests": OWNER | REVIEWERS,
    "GET /turns/{turn}/earlier/?depth=0": OWNER | REVIEWERS,
    "GET /turns/{turn}/prompt/?depth=0": OWNER | REVIEWERS,
    "GET /rounds/{round}/curl/": OWNER | REVIEWERS,
    "POST /calls/{call}/decide/": OWNER,
    "GET /calls/{call}/output/": OWNER | REVIEWERS,
    "GET /files/{file}/": OWNER | REVIEWERS,
    "POST /shares/{share}/revoke/": OWNER,
    "GET /s/{token}/": EVERYONE,
    "GET /s/{token}/files/{file}/": EVERYONE,
    "GET /import/": SIGNED_IN,
    "GET /setup": EVERYONE,
    "GET /healthz": EVERYONE,
    "GET /accounts/login/": EVERYONE,
    "POST /language/": EVERYONE,
    "POST /accounts/logout/": SIGNED_IN,
    "GET /accounts/password/": SIGNED_IN,
    "GET /tools/": SIGNED_IN,
    "GET /tools/rich/?again={call}": ADMIN,
    "GET /settings/": ADMIN,
    "POST /settings/": ADMIN,
    "GET /settings/prices/": ADMIN,
    "POST /settings/prices/": ADMIN,
    "GET /logo/digest/": EVERYONE,
    "GET /models/": ADMIN,
    "POST /models/notices/": ADMIN,
    "GET /models/connect/": ADMIN,
    "GET /models/providers/{provider}/": ADMIN,
    "POST /models/providers/{provider}/delete/": ADMIN,
    "GET /models/assistants/new/": ADMIN,
    "POST /models/assistants/try/": ADMIN,
    "GET /models/assistants/{assistant}/": ADMIN,
    "POST /models/assistants/{assistant}/archive/": ADMIN,
    "GET /review/": REVIEWERS,
    "GET /review/rows/": REVIEWERS,
    "GET /review/calls/{call}/": REVIEWERS,
    "POST /review/calls/{call}/verdict/": REVIEWERS,
    "POST /review/answers/{turn}/verdict/": REVIEWERS,
    "GET /review/conversations/": REVIEWERS,
    "GET /review/conversations/{conversation}/?turn={turn}": REVIEWERS,
    "GET /review/dashboard/": REVIEWERS,
    "GET /review/feedback/": REVIEWERS,
    "GET /review/export/csv/": REVIEWERS,
    "GET /admin/": ADMIN,
    "GET /admin/auth/user/": ADMIN,
    "GET /admin/conversations/conversation/": ADMIN,
    "GET /admin/conversations/conversation/{conversation}/change/": ADMIN,
    "GET /admin/conversations/toolcall/?tool=rich": ADMIN,
    "GET /admin/conversations/toolcall/{call}/change/": ADMIN,
    "POST /admin/conversations/toolcall/{call}/change/": set(),
    "POST /admin/conversations/toolcall/{call}/delete/": set(),
    "GET /admin/conversations/share/": ADMIN,
}


@pytest.fixture
def ids(chat, provider, assistant, as_user):
    provider.will(calls(("rich", {"label": "x"})))
    trace = chat.ask()
    as_user(chat.user).post(
        f"/c/{chat.pk}/share/", {"last_turn": trace.turn.pk, "outputs": "on", "audience": "anyone"}
    )
    assistant.provider.remember_catalogue({})  # or its notices would need a running server
    SiteSettings.objects.filter(pk=SiteSettings.load().pk).update(logo_digest="digest", logo_type="image/png")
    rows = {"turn": trace.turn, "round": trace.rounds[0], "call": trace.calls[0], "assistant": assistant}
    rows |= {"provider": assistant.provider, "file": Attachment.objects.first(), "share": Share.objects.get()}
    return {name: row.pk for name, row in rows.items()} | {
        "conversation": chat.pk,
        "token": rows["share"].token,
    }


def test_each_route_admits_exactly_who_it_should(ids, as_user, user, stranger, reviewer, admin):
    people = {"visitor": None, "owner": user, "stranger": stranger, "reviewer": reviewer, "admin": admin}
    form = {"text": "Hi", "key": "k", "title": "T", "rating": 1, "decision": "deny", "last_turn": ids["turn"]}
    admitted = {route: set() for route in ROUTES}
    for route in ROUTES:
        method, path = route.format(**ids).split()
        for name, account in people.items():
            with transaction.atomic():
                client = as_user(account)
                response = (
                    client.get(path)
                    if method == "GET"
                    else client.post(path, form | {"assistant": ids["assistant"]})
                )
                transaction.set_rollback(True)
            assert response.status_code in (200, 204, 302, 403, 404), (route, name)
            if response.status_code < 400 and "login/" not in response.get("Location", ""):
                admitted[route].add(name)
    assert admitted == ROUTES


def test_the_table_knows_every_route(ids):
    def routes(patterns, prefix=""):
        for each in patterns:
            route = prefix + str(each.pattern).removeprefix("^")
            yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route]

    tried = {
        get_resolver().resolve(route.format(**ids).split()[1].partition("?")[0]).route for route in ROUTES
    }
    ours = {route for route in routes(get_resolver().url_patterns) if not route.startswith("admin/")}
    assert ours - {route.removeprefix("^") for route in tried} == set()


def test_a_row_that_does_not_exist_is_a_404_on_every_route(ids, as_user, admin):
    absent = dict.fromkeys(ids, 999_999) | {"conversation": uuid.uuid4(), "file": uuid.uuid4()}
    form = {"text": "Hi", "key": "k", "title": "T", "rating": 1, "decision": "deny", "last_turn": 999_999}
    # A conversation's id exists before its first message does.
    routes = [route for route in ROUTES if "{" in route and not re.search("/admin/|/send/|/latest/", route)]
    for method, path in (route.format(**absent).split() for route in routes):
        response = as_user(admin).get(path) if method == "GET" else as_user(admin).post(path, form)
        assert response.status_code == 404, path


def test_a_lookup_that_fails_by_a_bug_is_logged_and_is_no_404(user, as_user, monkeypatch, caplog):
    monkeypatch.setattr(sidebar, "listing", lambda *arguments: Share.objects.get())
    client = as_user(user)
    client.raise_request_exception = False
    assert client.get("/c/").status_code == 500 and "DoesNotExist" in caplog.text


def test_a_deleted_conversation_leaves_its_owner_but_not_the_log(ids, as_user, user, reviewer):
    actions.delete(user, ids["conversation"])
    for path in (
        "/c/{conversation}/",
        "/calls/{call}/output/",
        "/files/{file}/",
        "/s/{token}/",
        "/turns/{turn}/inspector/",
    ):
        assert as_user(user).get(path.format(**ids)).status_code == 404
    assert "Deleted by its owner" in as_user(reviewer).get("/review/calls/{call}/".format(**ids)).text


def test_only_images_are_served_as_themselves(ids, as_user, user):
    served = {file.name: as_user(user).get(f"/files/{file.pk}/") for file in Attachment.objects.all()}
    download = "application/octet-stream"
    assert {name: r["Content-Type"] for name, r in served.items()} == {
        "x.png": "image/png",
        "page.html": download,
        "a.svg": download,
    }
    assert all("sandbox" in response["Content-Security-Policy"] for response in served.values())


def test_a_private_prompt_is_for_reviewers(ids, as_user, user, reviewer, assistant):
    paths = (
        "/turns/{turn}/inspector/?tab=requests",
        "/rounds/{round}/curl/",
        "/c/{conversation}/export.json",
    )

    def shown_to(account):
        return ["helpful assistant" in as_user(account).get(path.format(**ids)).text for path in paths]

    assert shown_to(user) == [True, True, True]
    assistant.prompt_is_private = True
    assistant.save()
    assert (shown_to(user), shown_to(reviewer)) == ([False] * 3, [True, True, False])
    assistant.archive()
    assert shown_to(user) == [False] * 3


def test_tracebacks_are_for_staff(chat, provider, as_user, user):
    provider.will(calls(("fail", {"how": "crash"})))
    chat.ask()
    assert "sample_tools.py" not in as_user(user).get(f"/c/{chat.pk}/").text
    user.is_staff = True
    user.save()
    assert "sample_tools.py" in as_user(user).get(f"/c/{chat.pk}/").text


def test_pages_load_nothing_from_another_host(user, as_user):
    response = as_user(user).get("/")
    assert response["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in response["Content-Security-Policy"] and not re.search(
        r'(src|href)="(http|//)', response.text
    )
