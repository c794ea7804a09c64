import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.site import ROOT, free_port, needs
from tools import Context
from tools.definition import LEGAL_NAME
from tools.execution import Executor
from tools.mcp import config
from tools.mcp.hub import Hub
from tools.mcp.secrets import Secrets

SAMPLE = {"command": sys.executable, "args": [str(ROOT / "tests/support/mcp_server.py")]}


@pytest.fixture
def connected(tmp_path):
    @asynccontextmanager
    async def connect(**servers):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        hub = Hub(tmp_path / "mcp.json", taken_names={"s_die"})
        hub.start()
        try:
            yield hub
        finally:
            await hub.close()

    return connect


async def until(condition):
    async with asyncio.timeout(40):
        while not condition():
            await asyncio.sleep(0.02)


async def call(hub, prefix, progress=lambda text: None, **arguments):
    (tool,) = [tool for name, tool in hub.tools.items() if name.startswith(prefix)]
    return await Executor(20).run(tool, json.dumps(arguments), Context(progress=progress))


def test_a_stdio_server_works_beside_broken_ones_and_is_restarted(connected, monkeypatch):
    monkeypatch.setenv("SAMPLE_TOKEN", "from the environment")
    good = SAMPLE | {"env": {"GIVEN": "${SAMPLE_TOKEN}"}, "autoApprove": ["picture"]}
    silent = {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}
    crashing = {
        "command": sys.executable,
        "args": ["-c", "import sys; sys.exit(sys.argv[1])", "bad ${SAMPLE_TOKEN}"],
    }

    async def scenario():
        async with connected(
            silent=silent, crashing=crashing, s=good, missing={"command": "no-such-program"}
        ) as hub:
            await until(
                lambda: [s.state for s in hub.servers] == ["starting", "failed", "connected", "failed"]
            )
            assert "bad [redacted]" in hub.servers[1].error and "no-such-program" in hub.servers[3].error
            assert (
                len(hub.tools) == 8 and all(map(LEGAL_NAME.fullmatch, hub.tools)) and "s_die" not in hub.tools
            )
            assert [name for name, tool in hub.tools.items() if not tool.needs_approval] == ["s_picture"]
            assert (await call(hub, "s_files_read_all_", path="北京")).text == "contents of 北京"
            assert (await call(hub, "s_files_read_all_")).failure == "bad_arguments"
            assert (await call(hub, "s_refuse")).failure == "tool_error"
            assert (await call(hub, "s_variable", name="GIVEN")).text == "[redacted]"
            assert (await call(hub, "s_variable", name="TRACECHAT_SECRET_KEY")).text == "unset"
            reported = []
            assert (await call(hub, "s_picture", reported.append)).extras.files[0].type == "image/png"
            assert reported == ["drawing"]

            assert (await call(hub, "s_die")).failure == "tool_error"
            await until(lambda: hub.servers[2].state == "failed")
            await until(lambda: hub.servers[2].state == "connected")
            assert (await call(hub, "s_files_read_all_", path="again")).text == "contents of again"

    asyncio.run(scenario())


def test_credentials_written_in_an_entry_never_reach_the_model(connected):
    entry = {
        "command": SAMPLE["command"],
        "args": [*SAMPLE["args"], "--api-key", "flag-1234-and-some-more", "postgres://shop:url-1234@db/shop"],
        "env": {"ACCESS": "plain-1234", "SHOP_TOKEN": "named-1234", "PROJECT_KEY": "PLATFORM2"},
        "autoApprove": ["complain", "echo"],
    }

    async def scenario():
        async with connected(s=entry) as hub:
            await until(lambda: hub.tools)
            error = await call(hub, "s_complain", as_error=True)
            assert "Bad credentials" in error.text and "1234" not in error.text
            result = await call(hub, "s_complain", as_error=False)
            assert re.findall(r"\w+-1234", result.text) == ["plain-1234"]
            assert (await call(hub, "s_echo", text="PLATFORM2-12")).text == "PLATFORM2-12"
            assert [name for name, tool in hub.tools.items() if tool.idempotent] == ["s_complain"]

    asyncio.run(scenario())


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
        ({"args": ["--token=abc-def"]}, "abc-def"),
    ],
)
def test_a_credential_is_found_wherever_it_is_written(tmp_path, monkeypatch, entry, secret):
    monkeypatch.setenv("SHOP", "from-a-variable")
    (tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": {"s": {"url": "https://example.org"} | entry}})
    )
    secrets = config.read(tmp_path / "mcp.json")["s"].secrets
    assert secrets.clear_error(f"example.org refused {secret}") == "example.org refused [redacted]"


def test_settings_that_only_resemble_secrets_stay_in_results():
    settings = [("GIT_AUTHOR_EMAIL", "alice@example.org"), ("TOKEN_URL", "https://example.org/token")]
    text = "by alice@example.org at https://example.org/token"
    assert Secrets.find(settings, [], "", {}).clear_result(text) == text


def test_an_http_server_is_found_once_it_starts(connected):
    port = free_port()

    async def scenario():
        async with connected(web={"url": f"http://127.0.0.1:{port}/mcp"}) as hub:
            await until(lambda: hub.servers[0].state == "failed")
            with subprocess.Popen([SAMPLE["command"], *SAMPLE["args"], str(port)]) as process:
                try:
                    await until(lambda: hub.tools)
                    assert (await call(hub, "web_files_read_all_", path="a")).text == "contents of a"
                finally:
                    process.kill()
            assert (await call(hub, "web_files_read_all_", path="a")).failure == "tool_error"

    asyncio.run(scenario())


@pytest.mark.external
def test_the_official_reference_servers(connected, tmp_path):
    folder = Path(needs(os.environ.get("TEST_MCP_SERVERS"), "Set TEST_MCP_SERVERS: see docs/contributing.md"))
    (tmp_path / "note.txt").write_text("你好", encoding="utf-8")
    servers = {
        "time": {"command": str(folder / "bin/mcp-server-time"), "args": ["--local-timezone", "UTC"]},
        "fs": {"command": str(folder / "node_modules/.bin/mcp-server-filesystem"), "args": [str(tmp_path)]},
        "all": {"command": str(folder / "node_modules/.bin/mcp-server-everything")},
    }

    async def scenario():
        async with connected(**servers) as hub:
            await until(lambda: all(server.state == "connected" for server in hub.servers))
            assert "+09:00" in (await call(hub, "time_get_current_time", timezone="Asia/Tokyo")).text
            assert (await call(hub, "fs_read_text_file", path=str(tmp_path / "note.txt"))).text == "你好"
            assert "5" in (await call(hub, "all_get-sum", a=2, b=3)).text
            assert (await call(hub, "all_get-tiny-image")).extras.files[0].data.startswith(b"\x89PNG")

    asyncio.run(scenario())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = '{"mcpServers": {\r\n"时间": {"command": "x", "args": [1, "${NOT_SET:-b}"]}, "off": {"disabled": true}}}'
    (tmp_path / "mcp.json").write_text(text, encoding=encoding)
    assert {name: server.args for name, server in config.read(tmp_path / "mcp.json").items()} == {
        "时间": ["1", "b"]
    }


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"mcpServers": {\n"a": {},}}', "line 2"),
        ('{"servers": {}}', "mcpServers"),
        ('{"mcpServers": {"a": {}, "a": {}}}', "twice"),
        ('{"mcpServers": {"a": {}}}', '"command" or "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', "args"),
        ('{"mcpServers": {"a": {"url": "${NOT_SET}"}}}', "NOT_SET is not set"),
    ],
)
def test_a_bad_config_names_its_cause(tmp_path, text, problem):
    (tmp_path / "mcp.json").write_text(text)
    hub = Hub(tmp_path / "mcp.json", set())
    assert problem in (hub.problem or hub.servers[0].error)
