import socket as sockets
import threading
import uuid
from contextlib import ExitStack

import pytest
from django.contrib.sessions.models import Session
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.provider import calls, says
from tests.support.site import eventually
from tests.support.visitor import Visitor, frames_until, status_of


def test_only_the_owner_may_listen_and_only_from_this_site(server, chat, user, stranger, reviewer, admin):
    chat.ask()
    others = [(account, None) for account in (None, stranger, reviewer, admin)]
    for account, origin in [
        *others,
        (user, "http://127.0.0.1:1"),
        (user, "null"),
        (user, "https://example.org"),
    ]:
        with pytest.raises(InvalidStatus), Visitor(server, account).socket(chat.pk, origin):
            pass
    with Visitor(server, user).socket(chat.pk) as socket:
        assert socket.ping().wait(5)


def test_opening_a_socket_before_the_conversation_exists_hears_nothing(server, user, stranger, assistant):
    owner = Visitor(server, user)
    with Visitor(server, stranger).socket(owner.conversation) as early, owner.socket() as own:
        owner.send(assistant)
        frames_until(own, 'data-status="done"')
        with pytest.raises(TimeoutError):
            early.recv(0.2)


def test_frames_are_numbered_and_a_huge_one_comes_in_pieces(server, user, assistant, provider):
    visitor = Visitor(server, user)
    provider.will(says("北" * 600_000))
    with visitor.socket(max_size=2**20) as socket:
        visitor.send(assistant)
        frames = frames_until(socket, 'data-status="done"')
    assert [frame["sequence"] for frame in frames] == list(range(1, len(frames) + 1))
    assert "北" * 600_000 in str(frames)


@pytest.mark.parametrize("how", ["signs out", "loses the session elsewhere"])
def test_the_stream_ends_when_its_user(server, user, assistant, provider, how):
    visitor = Visitor(server, user)
    over = threading.Event()
    provider.will(says(*["word ", 0.1] * 70, over))
    with visitor.socket() as socket:
        turn = visitor.send(assistant)
        frames_until(socket, "word")
        if how == "signs out":
            visitor.post("/accounts/logout/")
        else:
            Session.objects.all().delete()
        with pytest.raises(ConnectionClosed, match="4401"):
            frames_until(socket, "never")
    over.set()
    eventually(lambda: status_of(turn) == "done")


def test_a_stalled_reader_is_dropped(server, user, assistant, provider):
    visitor = Visitor(server, user)
    stalled = sockets.socket()
    stalled.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 4096)
    stalled.connect(("127.0.0.1", server.port))
    stalled.sendall(
        f"GET /c/{visitor.conversation}/socket/ HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\nOrigin: {server.url}\r\n"
        f"Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nCookie: {visitor.cookie}\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
    )
    assert b" 101 " in stalled.recv(4096)
    provider.will(calls(("ping", {})), says(*['"' * 20_000 + "\n\n"] * 49))
    turn = visitor.send(assistant)
    eventually(lambda: status_of(turn) == "done")
    eventually(lambda: stalled.getsockopt(sockets.SOL_SOCKET, sockets.SO_ERROR))
    stalled.close()


def test_an_oversized_body_is_refused(server, user):
    visitor = Visitor(server, user)
    assert visitor.post(f"/c/{uuid.uuid4()}/send/", text="x" * 3_000_000).status_code == 413
    assert visitor.http.post("/import/", files={"file": b" " * 21_000_000}).status_code == 413


def test_one_account_has_only_so_many_sockets(servers, user, stranger):
    server = servers(TRACECHAT_MAX_SOCKETS_PER_USER=2)
    visitor = Visitor(server, user)

    def is_kept(socket):
        try:
            socket.recv(0.3)
        except TimeoutError:
            return True
        except ConnectionClosed as closed:
            assert closed.rcvd.code == 4429
        return False

    with ExitStack() as stack:
        opened = [stack.enter_context(each.socket()) for each in (*[visitor] * 3, Visitor(server, stranger))]
        assert [is_kept(each) for each in opened] == [True, True, False, True]
    with visitor.socket() as later:
        assert is_kept(later)


def test_a_turn_drawn_on_a_thread_is_in_its_users_language_and_highlighted(server, user, assistant, provider):
    visitor = Visitor(server, user)
    visitor.http.headers["Accept-Language"] = "zh-hans"
    provider.will(calls(*[("ping", {})] * 20), says("```python\nimport os\n```\n\nEnd"))
    with visitor.socket() as socket:
        visitor.send(assistant)
        frames = frames_until(socket, 'data-status="done"')
    assert '<span class="kn">import</span>' in str(frames) and "重新生成" in frames[-1]["html"]
    assert [frame["sequence"] for frame in frames] == list(range(1, len(frames) + 1))
