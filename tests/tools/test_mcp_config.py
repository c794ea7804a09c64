import json
from pathlib import Path

import pytest

from tools.mcp import config
from tools.mcp.hub import Hub
from tools.mcp.secrets import Secrets


def read(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return config.read(file)


def test_a_file_from_vs_code(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "typed-1234")
    (tmp_path / ".env").write_text("DSN=from-the-file\nLEVEL=file")
    text = """{
      // Asked for on the first start.
      "inputs": [{"id": "shop-token", "password": true}, {"id": "region", "default": "eu"},],
      "servers": {
        "db": {"type": "stdio", "command": "x", "args": ["${workspaceFolder}${/}a.db", "${DSN}", "${input:region}"],
               "envFile": "${workspaceFolder}/.env", "env": {"LEVEL": "entry", "DEBUG": true}, "dev": {}},
        /* remote */ "shop": {"type": "http", "url": "https://example.org//mcp", "headers": {"Key": "${input:shop-token}"}},
      },
    }"""
    db, shop = read(tmp_path / ".vscode/mcp.json", text).servers.values()
    assert (db.args, db.cwd) == ([str(tmp_path / "a.db"), "from-the-file", "eu"], str(tmp_path))
    assert (db.env, db.ignored_keys) == ({"DSN": "from-the-file", "LEVEL": "entry", "DEBUG": "true"}, ["dev"])
    assert (shop.url, shop.headers) == ("https://example.org//mcp", {"Key": "typed-1234"})


def test_a_file_from_claude_desktop_or_cursor(tmp_path):
    entry = {
        "command": "env -y mcp-remote",
        "args": ["~/notes", "--root=~/", "a~b", "Auth:${AUTH}"],
        "env": {"AUTH": "Bearer t"},
    }
    found = read(tmp_path / "mcp.json", {"globalShortcut": "", "mcpServers": {"s": entry}})
    home = str(Path.home())
    assert found.servers["s"].args == [
        "-y",
        "mcp-remote",
        f"{home}/notes",
        f"--root={home}/",
        "a~b",
        "Auth:Bearer t",
    ]
    assert (found.servers["s"].command, found.ignored_keys) == ("env", ["globalShortcut"])


def test_a_file_from_cherry_studio(tmp_path):
    entry = {"name": "shop", "type": "streamableHttp", "baseUrl": "https://example.org/mcp", "command": ""}
    servers = {
        "V1StGXR8_Z5jdHi6B-myT": entry | {"isActive": True, "tags": []},
        "off": entry | {"isActive": False},
    }
    ((name, server),) = read(tmp_path / "mcp.json", {"mcpServers": servers}).servers.items()
    assert (name, server.type, server.url, server.ignored_keys) == (
        "shop",
        "http",
        entry["baseUrl"],
        ["tags"],
    )


@pytest.mark.parametrize(
    ("given", "seconds"), [(60, 60), ("90", 90), (3600, 3600), (7200, 7200), (45500, 45.5), (60000, 60)]
)
def test_a_timeout_is_in_seconds_or_milliseconds(tmp_path, given, seconds):
    found = read(tmp_path / "mcp.json", {"mcp": {"servers": {"s": {"command": "x", "timeout": given}}}})
    assert found.servers["s"].timeout == seconds


@pytest.mark.parametrize(
    ("entry", "secret"),
    [
        ({"headers": {"Authorization": "Bearer header-1234"}}, "header-1234"),
        ({"url": "https://example.org/s/0123456789abcdef012345/mcp"}, "0123456789abcdef012345"),
        ({"url": "https://example.org/mcp?api_key=a%2Fb-1234"}, "a/b-1234"),
        ({"url": "https://example.org/mcp?k=${SHOP}"}, "from-a-variable"),
        ({"env": {"HEADERS": '{"Authorization": "Bearer ntn_abc"}'}}, "ntn_abc"),
        ({"env": {"DSN": "host=db password=hunter"}}, "hunter"),
        ({"env": {"REPO": "https://ghp_abc@example.org/a.git"}}, "ghp_abc"),
        ({"env": {"PASSWORD": 'pa"ss-1234'}}, r"pa\"ss-1234"),
        ({"args": ["--token=abc-def"]}, "abc-def"),
    ],
)
def test_a_credential_is_found_wherever_it_is_written(tmp_path, monkeypatch, entry, secret):
    monkeypatch.setenv("SHOP", "from-a-variable")
    (tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": {"s": {"url": "https://example.org"} | entry}})
    )
    secrets = config.read(tmp_path / "mcp.json").servers["s"].secrets
    assert secrets.clear_error(f"example.org refused {secret}") == "example.org refused [redacted]"


def test_settings_that_only_resemble_secrets_stay_in_results():
    settings = [("GIT_AUTHOR_EMAIL", "alice@example.org"), ("TOKEN_URL", "https://example.org/token")]
    text = "by alice@example.org at https://example.org/token"
    assert Secrets.find(settings, [], "", {}).clear_result(text) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = '{"mcpServers": {\r\n"时间": {"command": "x", "args": [1, "${NOT_SET:-b}"]}, "off": {"disabled": true}}}'
    (tmp_path / "mcp.json").write_text(text, encoding=encoding)
    assert {name: server.args for name, server in config.read(tmp_path / "mcp.json").servers.items()} == {
        "时间": ["1", "b"]
    }


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"mcpServers": {\n"a": {"command": "C:\\Users"}}}', "line 2"),
        ('{"tools": {}}', "mcpServers"),
        ('{"mcpServers": {"a": {}, "a": {}}}', "twice"),
        ('{"mcpServers": {"a": {}}}', '"command" or "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', "args"),
        ('{"mcpServers": {"a": {"url": "${NOT_SET}"}}}', "NOT_SET is not set"),
        ('{"servers": {"a": {"url": "${input:shop-url}"}}}', "SHOP_URL is not set"),
        ('{"servers": {"a": {"command": "${config:python}"}}}', "Only VS Code"),
        ('{"servers": {"a": {"command": "x", "envFile": "gone.env"}}}', "gone.env cannot be read"),
        ('{"mcpServers": {"a": {"type": "inMemory"}}}', "Cherry Studio"),
    ],
)
def test_a_bad_config_names_its_cause(tmp_path, text, problem):
    (tmp_path / "mcp.json").write_text(text)
    hub = Hub(tmp_path / "mcp.json", set())
    assert problem in (hub.problem or hub.servers[0].error)


def test_what_only_looks_like_a_command_line_or_a_variable_is_left(tmp_path):
    entry = {"command": "./my tools/run", "args": ["${file.name}"], "env": {"A": "b=~/c"}}
    server = read(
        tmp_path / "mcp.json",
        {"inputs": 5, "servers": {"s": entry | {"type": "other", "autoApprove": ["*"]}}},
    ).servers["s"]
    assert server.model_dump(include=set(entry)) == entry and server.ignored_keys == ['"*" in autoApprove']
