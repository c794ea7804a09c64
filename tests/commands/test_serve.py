import re
import socket

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from chatsite import environment
from conversations.accounts import setup
from conversations.models import Conversation, Note, ToolCall, Turn
from tests.support.site import manage
from tests.support.visitor import Visitor


def test_a_first_start_needs_nothing(servers, tmp_path):
    server = servers(TRACECHAT_DATA_DIR=tmp_path / "new", TRACECHAT_SECRET_KEY="", DATABASE_URL="")
    http = Visitor(server).http
    page = http.get(re.search(r"http\S+token=\w+", server.log)[0]).text
    assert "password2" in page and "--accent" in http.get(re.search(r'href="(\S+base.css)"', page)[1]).text
    assert (tmp_path / "new/secret_key").stat().st_mode & 0o077 == 0


def test_the_database_is_private_in_a_folder_that_is_not(servers, tmp_path):
    tmp_path.chmod(0o755)
    server = servers(TRACECHAT_DATA_DIR=tmp_path, DATABASE_URL="")
    files = list(tmp_path.glob("tracechat.sqlite3*"))
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
    server.stop()
    (tmp_path / "tracechat.sqlite3").chmod(0o644)
    server.start()
    assert (tmp_path / "tracechat.sqlite3").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        ([], {}, "Try another --port"),
        (["--workers", "2"], {}, "REDIS_URL"),
        ([], {"TRACECHAT_DATA_DIR": "/dev/null/data"}, "not writable"),
        ([], {"TRACECHAT_MAX_ROUNDS": "many"}, "TRACECHAT_MAX_ROUNDS"),
        ([], {"TRACECHAT_URL": "example.org"}, "TRACECHAT_URL"),
        ([], {"OPENAI_BASE_URL": "localhost:11434"}, "OPENAI_BASE_URL"),
        ([], {"OPENAI_API_BASE": "http://127.0.0.1:1/v1"}, "from OPENAI_BASE_URL"),
        ([], {"openai_api_host": "http://127.0.0.1:1"}, "from OPENAI_BASE_URL"),
        ([], {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1:1", "OPENAI_API_KEY": "k"}, "from OPENAI_BASE_URL"),
        ([], {"OPENAI_API_KEY": "sk-你的密钥"}, "OPENAI_API_KEY"),
        (
            [],
            {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"},
            "http/protobuf",
        ),
        ([], {"DATABASE_URL": "mysql://db"}, "DATABASE_URL"),
        (["--port", "0"], {"DATABASE_URL": "postgres://127.0.0.1:1/none"}, "database cannot be used"),
        ([], {"REDIS_URL": "redis://127.0.0.1:1", "TRACECHAT_SECRET_KEY": ""}, "TRACECHAT_SECRET_KEY"),
    ],
)
def test_a_bad_start_gives_one_clear_line(arguments, env, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = manage("serve", "--port", taken.getsockname()[1], *arguments, **env)
    assert run.returncode == 1 and message in run.stderr and run.stderr.count("\n") == 1


def test_deployment_checks_are_clean_with_an_https_address():
    run = manage(
        "check",
        "--deploy",
        "--fail-level",
        "WARNING",
        TRACECHAT_URL="https://chat.example.org",
        TRACECHAT_SECRET_KEY="",
    )
    assert (run.returncode, run.stderr) == (0, "")


def test_an_env_file_reads_as_people_save_it_and_loses_to_the_environment(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"SET": "outside", "EMPTY": ""})
    (tmp_path / ".env").write_text(
        'export FIRST = "北京" # note\r\n\r\nSET=file\r\nEMPTY=file', encoding="utf-8-sig"
    )
    environment.load_file(tmp_path / ".env")
    assert [environment.text(name, "unset") for name in ("FIRST", "SET", "EMPTY")] == [
        "北京",
        "outside",
        "unset",
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"A=1\n\nKEY: value", "line 3"), (b'A="open', "line 1"), ("A=1".encode("utf-16"), "UTF-8")],
)
def test_a_bad_env_file_names_its_cause(tmp_path, data, cause):
    (tmp_path / ".env").write_bytes(data)
    with pytest.raises(ImproperlyConfigured, match=cause):
        environment.load_file(tmp_path / ".env")


def test_demo_fills_an_empty_install_for_its_first_admin_and_can_be_removed(transactional_db, client):
    call_command("demo")
    page = client.post(
        setup.link(""),
        {"username": "first", "password1": "sunny-tree-42", "password2": "sunny-tree-42"},
        follow=True,
    )
    assert page.text.count(">Demo<") == 5 and {turn.status for turn in Turn.objects.all()} == {"done"}
    made = ToolCall.objects.filter(origin="demo")
    assert (
        made.filter(status="failed") and made.filter(approved=True) and made.filter(extras__has_key="chart")
    )
    assert Turn.objects.filter(parent=None).count() == 6
    call_command("demo", "--remove")
    assert not (Conversation.objects.exists() or ToolCall.objects.exists() or Note.objects.exists())
