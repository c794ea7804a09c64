import threading
import uuid
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F

from conversations.accounts import setup
from conversations.refusals import Refused
from tests.support.provider import calls, delta
from tests.support.site import eventually, manage
from tests.support.visitor import CSRF, Visitor, status_of

FIRST = {"username": "first", "password1": "sunny-tree-42", "password2": "sunny-tree-42"}


def set_active(user, is_active):
    user.is_active = is_active
    user.save()


def test_deactivating_stops_turns_and_refuses_new_ones(chat, provider, gate):
    provider.will(calls(("guarded", gate.arguments)), [delta(content="So far"), threading.Event()])
    waiting = chat.ask().turn
    chat.pk = uuid.uuid4()
    running = chat.start(chat.send())
    eventually(lambda: len(provider.requests) == 2)
    set_active(chat.user, False)
    assert (status_of(waiting), running.result(10).turn.status) == ("stopped", "stopped")
    with pytest.raises(Refused, match="deactivated"):
        chat.send()


def test_a_bulk_deactivation_stops_a_running_turn_too(chat, provider):
    provider.will([delta(content="So far"), threading.Event()])
    running = chat.start(chat.send())
    eventually(lambda: provider.requests)
    User.objects.update(is_active=False)
    assert running.result(10).turn.status == "stopped"


@pytest.mark.parametrize("is_bulk", [False, True])
def test_reactivating_revives_no_session(user, stranger, as_user, is_bulk):
    own = as_user(user)
    anothers = as_user(stranger)
    if is_bulk:
        User.objects.filter(pk=user.pk).update(is_active=False)
    else:
        set_active(user, False)
    set_active(user, True)
    assert (own.get("/").status_code, anothers.get("/").status_code) == (302, 200)


def test_the_setup_link_works_once(db, client):
    link = setup.link("")
    assert link == setup.link("") and link.partition("=")[2] not in client.get("/setup").text
    assert "terminal" in client.get("/setup/").text
    assert client.post("/setup?token=wrong", FIRST).status_code == 403
    assert client.post(link, FIRST, follow=True).context["user"].is_superuser
    assert client.post(link, FIRST | {"username": "second"}, follow=True).context["user"].username == "first"
    assert setup.link("") is None

    User.objects.update(is_superuser=False)
    assert client.post(link, FIRST | {"username": "second"}).status_code == 403
    assert setup.link("") != link and client.post(link, FIRST | {"username": "second"}).status_code == 403


def test_an_admin_made_another_way_uses_the_link_up(db, client):
    link = setup.link("")
    User.objects.create_superuser("by-command").delete()
    assert client.post(link, FIRST).status_code == 403


def removals(admin):
    address = f"/admin/auth/user/{admin.pk}"
    form = {"username": admin.username, "date_joined_0": "2027-01-01", "date_joined_1": "00:00"}
    flags = {"is_active": "on", "is_staff": "on", "is_superuser": "on"}
    for dropped in flags:
        yield f"{address}/change/", form | {flag: "on" for flag in flags if flag != dropped}
    yield f"{address}/password/", {"usable_password": "false", "unset-password": "1"}
    yield f"{address}/delete/", {"post": "yes"}
    yield "/admin/auth/user/", {"action": "delete_selected", "_selected_action": admin.pk, "post": "yes"}


@pytest.mark.parametrize("way", range(6))
def test_the_last_admin_cannot_be_removed_but_one_of_two_can(admin, as_user, way):
    admin.set_password("sunny-tree-42")
    admin.save()
    path, form = list(removals(admin))[way]
    refused = as_user(admin).post(path, form)
    assert refused.status_code == 200 and "without an admin" in refused.text
    assert User.objects.get(is_active=True, is_staff=True, is_superuser=True).has_usable_password()
    User.objects.create_superuser("second")
    assert as_user(admin).post(path, form).status_code == 302


def test_guessing_is_throttled_and_further_tries_do_not_prolong_the_pause(user, client):
    user.set_password("right")
    user.save()

    def attempt(password):
        return client.post("/accounts/login/", {"username": "owner", "password": password}).status_code

    def let_pass(minutes):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))

    assert [attempt(password) for password in [*"12345", "right"]] == [200] * 4 + [429] * 2
    let_pass(4)
    assert attempt("6") == 429
    let_pass(2)
    assert attempt("right") == 302


@pytest.mark.parametrize(("site", "others_are_locked_out"), [("https://127.0.0.1", False), ("", True)])
def test_a_forwarded_address_counts_behind_a_proxy_only(servers, user, site, others_are_locked_out):
    http = Visitor(servers(TRACECHAT_URL=site)).http

    def attempt(forwarded_for):
        headers = {
            "X-Forwarded-For": forwarded_for,
            "X-Forwarded-Proto": "https",
            "Origin": site or str(http.base_url),
        }
        form = {"username": "owner", "password": "wrong", "csrfmiddlewaretoken": CSRF}
        return http.post("/accounts/login/", data=form, headers=headers).status_code

    # The client writes all but the last entry.
    assert [attempt(f"198.51.100.{n}, 192.0.2.1") for n in range(5)] == [200] * 4 + [429]
    assert (attempt("192.0.2.2") == 429) == others_are_locked_out


def test_hsts_is_for_this_host_only_and_refusals_are_logged_on_one_line(servers):
    server = servers(TRACECHAT_URL="https://127.0.0.1")
    http = Visitor(server).http
    page = http.get("/accounts/login/", headers={"X-Forwarded-Proto": "https"})
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert http.get("/", headers={"Host": "other.example", "X-Forwarded-Proto": "https"}).status_code == 400
    assert "django.security.DisallowedHost" in server.log and "Traceback" not in server.log


def test_ask_refuses_a_deactivated_user(user):
    set_active(user, False)
    run = manage("ask", "Hi", "--user", "owner")
    assert run.returncode == 1 and "deactivated" in run.stderr
