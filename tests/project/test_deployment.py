"""What docs/deployment.md tells people to do."""

import json
import os
import sqlite3
import ssl
import subprocess
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import connection

from conversations.inspector import requests
from conversations.models import Attachment, Provider, Trace, Turn
from tests.conftest import KEY
from tests.support.provider import calls
from tests.support.site import ROOT, eventually, free_port, manage, needs, program
from tests.support.visitor import Visitor, frames_until

pytestmark = pytest.mark.cluster


def test_the_nginx_configuration_carries_pages_and_the_socket(servers, user, assistant, tmp_path):
    nginx = needs(program("nginx"), "Install nginx")
    port = free_port()
    url = f"https://127.0.0.1:{port}"
    server = servers(TRACECHAT_URL=url)
    certificate = ["-keyout", tmp_path / "privkey.pem", "-out", tmp_path / "fullchain.pem"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", *certificate],
        check=True,
    )
    site = (ROOT / "deploy/nginx.conf").read_text().replace("/etc/ssl/tracechat", str(tmp_path))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8000", f":{server.port}")
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {site} }}"
    )
    with subprocess.Popen([nginx, "-c", tmp_path / "nginx.conf"]) as proxy:
        try:
            eventually((tmp_path / "pid").exists)
            visitor = Visitor(SimpleNamespace(url=url), user)
            visitor.http.headers["Origin"] = url
            page = visitor.http.get("/")
            assert "Secure" in page.headers["Set-Cookie"] and "Strict-Transport-Security" in page.headers
            with visitor.socket(ssl=ssl._create_unverified_context()) as socket:
                visitor.send(assistant)
                frames_until(socket, 'data-status="done"')
        finally:
            proxy.terminate()


def test_a_sqlite_backup_moves_to_postgresql_whole(transactional_db, provider, tmp_path):
    needs(connection.vendor == "postgresql", "Set TEST_DATABASE_URL: see docs/contributing.md")
    (tmp_path / "restored").mkdir()
    old = {"DATABASE_URL": "", "TRACECHAT_DATA_DIR": tmp_path, "OPENAI_BASE_URL": provider.url}
    provider.will(calls(("rich", {"label": "北京"})))
    conversation = json.loads(manage("ask", "Hi", "--json", **old).stdout)["conversation"]
    manage("shell", "-c", f"p = Provider(name='Mine'); p.set_key({KEY!r}); p.save()", **old)
    sqlite3.connect(tmp_path / "tracechat.sqlite3").backup(
        sqlite3.connect(tmp_path / "restored/tracechat.sqlite3")
    )

    dump = tmp_path / "dump.jsonl"
    selection = [
        "auth.group",
        "auth.user",
        "conversations",
        "--natural-foreign",
        "--format",
        "jsonl",
        "--output",
        dump,
    ]
    assert (
        manage("dumpdata", *selection, **old | {"TRACECHAT_DATA_DIR": tmp_path / "restored"}).returncode == 0
    )
    # As in a new database, where the built-in rows have the same ids as in the dump.
    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE conversations_provider, auth_group RESTART IDENTITY CASCADE")
    manage("migrate")
    assert manage("loaddata", dump).stderr == ""

    trace = Trace.of(Turn.objects.get())
    assert [requests.body_of(round_, trace) for round_ in trace.rounds] == provider.requests
    assert bytes(Attachment.objects.get(name="北京.png").data).startswith(b"\x89PNG")
    assert Provider.objects.get(name="Mine").endpoint().key == KEY
    assert manage("ask", "More", "--conversation", conversation, OPENAI_BASE_URL=provider.url).returncode == 0


@pytest.fixture
def pooler(transactional_db):
    """PgBouncer in transaction mode, which gives each transaction another of its connections."""
    needs(connection.vendor == "postgresql", "Set TEST_DATABASE_URL: see docs/contributing.md")
    command = [needs(program("pgbouncer", "/usr/sbin/pgbouncer"), "Install PgBouncer")]
    direct = connection.settings_dict
    port = free_port()
    with tempfile.NamedTemporaryFile("w") as users, tempfile.NamedTemporaryFile("w") as config:
        print(f'"{direct["USER"]}" "{direct["PASSWORD"]}"', file=users, flush=True)
        lines = [
            f"[databases]\npooled = host={direct['HOST']} port={direct['PORT']} dbname={direct['NAME']}",
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =",
            f"auth_type = trust\nauth_file = {users.name}\npool_mode = transaction\nserver_round_robin = 1",
        ]
        print(*lines, sep="\n", file=config, flush=True)
        for file in (users, config):
            Path(file.name).chmod(0o644)
        command += ["--user", "nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([*command, config.name], stderr=subprocess.PIPE, text=True) as process:
            next(line for line in process.stderr if "process up" in line)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield f"postgres://{direct['USER']}@127.0.0.1:{port}/pooled?pgbouncer=true"
            process.kill()


def test_everything_works_through_a_pooler_and_leaves_it_nothing(pooler, servers, user, assistant, provider):
    provider.will(calls(("ping", {})))
    visitor = Visitor(servers(DATABASE_URL=pooler), user)
    with visitor.socket() as socket:
        visitor.send(assistant)
        frames_until(socket, 'data-status="done"')
    assert manage("ask", "Again", DATABASE_URL=pooler).returncode == 0
    assert '"ping"' in manage("dumpdata", "conversations.toolcall", DATABASE_URL=pooler).stdout
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_locks JOIN pg_database ON database = pg_database.oid"
            " WHERE locktype = 'advisory' AND datname = current_database()"
        )
        assert cursor.fetchone() == (0,)
