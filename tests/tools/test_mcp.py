import asyncio
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.careless_mcp import CarelessServer
from tests.support.proxy import Proxy
from tests.support.site import ROOT, free_port, needs
from tools import Context
from tools.definition import LEGAL_NAME
from tools.execution import Executor
from tools.mcp import transports
from tools.mcp.hub import Hub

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
                len(hub.tools) == 10
                and all(map(LEGAL_NAME.fullmatch, hub.tools))
                and "s_die" not in hub.tools
            )
            assert [name for name, tool in hub.tools.items() if not tool.needs_approval] == ["s_picture"]
            assert {tool.title for tool in hub.tools.values()} > {"Die", "Say it back", "Make a fuss"}
            assert (await call(hub, "s_files_read_all_", path="北京")).text == "contents of 北京"
            assert (await call(hub, "s_files_read_all_")).failure == "bad_arguments"
            assert (await call(hub, "s_refuse")).failure == "tool_error"
            assert (await call(hub, "s_variable", name="GIVEN")).text == "[redacted]"
            assert (await call(hub, "s_variable", name="TRACECHAT_SECRET_KEY")).text == "unset"
            assert json.loads((await call(hub, "s_orders", count="2")).text) == [{"id": 0}, {"id": 1}]
            await call(hub, "s_grow")
            await until(lambda: "s_grown" in hub.tools)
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


ON_AN_OLD_SDK = """
from mcp.server.fastmcp import FastMCP
print("A log line where only JSON belongs", flush=True)
server = FastMCP("old")
@server.tool()
def double(n: int) -> int:
    return n * 2
server.run()
"""


@pytest.mark.external
def test_the_official_reference_servers(connected, tmp_path):
    folder = Path(needs(os.environ.get("TEST_MCP_SERVERS"), "Set TEST_MCP_SERVERS: see docs/contributing.md"))
    (tmp_path / "note.txt").write_text("你好", encoding="utf-8")
    servers = {
        "time": {"command": str(folder / "bin/mcp-server-time"), "args": ["--local-timezone", "UTC"]},
        "fs": {"command": str(folder / "node_modules/.bin/mcp-server-filesystem"), "args": [str(tmp_path)]},
        "old": {"command": str(folder / "old/bin/python"), "args": ["-c", ON_AN_OLD_SDK]},
        "all": {"command": str(folder / "node_modules/.bin/mcp-server-everything")},
    }

    async def scenario():
        async with connected(**servers) as hub:
            await until(lambda: all(server.state == "connected" for server in hub.servers))
            assert "+09:00" in (await call(hub, "time_get_current_time", timezone="Asia/Tokyo")).text
            assert (await call(hub, "fs_read_text_file", path=str(tmp_path / "note.txt"))).text == "你好"
            assert (await call(hub, "old_double", n="2")).text == "4"
            assert "5" in (await call(hub, "all_get-sum", a=2, b=3)).text
            assert (await call(hub, "all_get-tiny-image")).extras.files[0].data.startswith(b"\x89PNG")

    asyncio.run(scenario())


@pytest.mark.parametrize(("transport", "path"), [("sse", "sse"), ("http", "mcp")])
def test_both_http_transports_work_whatever_the_entry_says_and_through_a_proxy(
    connected, monkeypatch, transport, path
):
    port = free_port()
    direct = {"url": f"http://127.0.0.1:{port}/{path}"}
    servers = {"a": direct, "b": direct | {"type": "sse"}, "c": direct | {"type": "http"}}

    async def scenario():
        async with connected(**servers, d={"url": f"http://mcp.example/{path}"}) as hub:
            await until(lambda: all(server.state == "connected" for server in hub.servers))
            return [(await call(hub, f"{name}_echo", text=name)).text for name in "abcd"]

    with (
        Proxy(port) as proxy,
        subprocess.Popen([SAMPLE["command"], *SAMPLE["args"], transport, str(port)]) as process,
    ):
        monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
        try:
            assert asyncio.run(scenario()) == list("abcd")
        finally:
            process.kill()
    assert set(proxy.asked_for) == {"mcp.example"}


@pytest.fixture
def careless(connected):
    """Gives the server, and runs a scenario once the hub has tried it."""
    server = CarelessServer()

    def run(scenario, **entry):
        async def connect():
            async with connected(s={"url": server.url} | entry) as hub:
                await until(hub.servers[0].tried.is_set)
                return await scenario(hub)

        return asyncio.run(connect())

    server.run = run
    yield server
    server.shutdown()
    server.server_close()


def text(value):
    return {"type": "text", "text": value}


ORDERS = {"orders": [{"id": "A1"}, {"id": "A2"}], "count": 2}
REPLIES = {
    "data beside text": ({"content": [text("Found 2 orders.")], "structuredContent": ORDERS}, {"text": "Found 2 orders.", "data": ORDERS}),
    "data spelled out": ({"content": [text(json.dumps(ORDERS, indent=2))], "structuredContent": ORDERS}, ORDERS),
    "an image in the data": (
        {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}], "structuredContent": {"a": "AAAA", "b": 1}},
        {"a": "[image]", "b": 1},
    ),
    "data alone": ({"structuredContent": ORDERS}, ORDERS),
    "a list as data": ({"content": None, "structuredContent": [1]}, {"result": [1]}),
    "a record in each part": ({"content": [text('{"id": 1}'), text('{"id": 2}')]}, [{"id": 1}, {"id": 2}]),
    "a part of an unknown type": ({"content": [{"type": "json", "json": 1}]}, {"type": "json", "json": 1}),
}  # fmt: skip


def test_whatever_a_call_returned_reaches_the_model_once_even_against_its_output_schema(careless):
    unmet = {"type": "object", "required": ["never"]}
    careless.replies["tools/list"]["tools"][0]["outputSchema"] = unmet
    careless.replies["tools/call"] = lambda params: REPLIES[params["arguments"]["case"]][0]

    async def scenario(hub):
        for case, (_, expected) in REPLIES.items():
            outcome = await call(hub, "s_work", case=case)
            assert (outcome.failure, json.loads(outcome.text)) == (None, expected), case

    careless.run(scenario)


def test_a_flawed_tool_spoils_no_other(careless):
    careless.replies["tools/list"]["tools"] += [
        {"name": "empty", "inputSchema": {}},
        {"name": "none", "description": None, "annotations": {"readOnlyHint": "yes"}},
        {
            "name": "odd",
            "inputSchema": {"properties": {"a": True}, "required": None},
            "outputSchema": {"type": "array"},
        },
        {"name": "switched_off", "inputSchema": {}},
        {"description": "It has no name."},
    ]

    async def scenario(hub):
        assert list(hub.tools) == ["s_work", "s_empty", "s_none", "s_odd"]

    careless.run(scenario, disabledTools=["switched_off"])


def test_a_server_without_tools_is_connected(careless):
    del careless.replies["tools/list"]

    async def scenario(hub):
        assert (hub.servers[0].state, hub.tools) == ("connected", {})

    careless.run(scenario)


def test_a_refused_list_harms_no_running_call(careless):
    released = threading.Event()
    slow = {"content": [text("finished")]}
    careless.replies["tools/call"] = lambda params: released.wait(20) and slow if params["arguments"] else 429

    async def scenario(hub):
        careless.replies["tools/list"] = 429
        running = asyncio.create_task(call(hub, "s_work", slowly=True))
        assert "HTTP 429" in (await call(hub, "s_work")).text
        await until(lambda: careless.methods.count("tools/list") == 2)
        await asyncio.sleep(0.1)
        released.set()
        assert ((await running).text, hub.servers[0].state) == ("finished", "connected")

    careless.run(scenario)


def test_a_call_to_a_server_that_has_restarted_runs_once(careless):
    careless.replies["tools/call"] = {"content": [text("ran")]}

    async def scenario(hub):
        careless.session = "second"
        assert (await call(hub, "s_work")).text == "ran" and careless.methods.count("tools/call") == 1

    careless.run(scenario)


@pytest.mark.parametrize(
    ("status", "advice"), [(401, 'token in "headers"'), (404, "Check the address"), (502, "HTTP 502")]
)
def test_a_refusal_is_named(careless, status, advice):
    careless.replies = {"server/discover": status, "initialize": status}

    async def scenario(hub):
        assert advice in hub.servers[0].error

    careless.run(scenario)


def test_a_server_is_probed_only_if_it_refuses_the_handshake(careless):
    async def scenario(hub):
        assert list(hub.tools) == ["s_work"]
        return "server/discover" in careless.methods

    assert not careless.run(scenario)
    del careless.replies["initialize"]
    about = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    careless.replies["server/discover"] = about | {
        "supportedVersions": ["2026-07-28"],
        "capabilities": {"tools": {}},
    }
    careless.replies["tools/list"] |= about
    assert careless.run(scenario)


def test_a_server_on_the_newest_protocol_announces_a_new_tool(connected, monkeypatch):
    monkeypatch.setattr(transports, "to_try", lambda config: [("stdio", "auto")])

    async def scenario():
        async with connected(s=SAMPLE) as hub:
            await until(lambda: hub.tools)
            await call(hub, "s_echo", text="By now it is listening.")
            await call(hub, "s_grow")
            await until(lambda: "s_grown" in hub.tools)

    asyncio.run(scenario())
