"""An MCP server with awkward tools. With a port it speaks streamable HTTP or SSE, otherwise stdio."""

import os
import sys

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations

server = MCPServer("sample")


@server.tool(name="files.read/all")
def read(path: str) -> str:
    return f"contents of {path}"


@server.tool(name="files_read_all")
def lookalike() -> str:
    return "the other one"


@server.tool()
async def picture(context: Context) -> Image:
    await context.report_progress(1, 2, "drawing")
    return Image(data=b"not really a picture", format="png")


@server.tool(title="Say it back")
def echo(text: str) -> str:
    return text


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool(description="<b hx-get=/x>markup</b>")
def refuse() -> str:
    raise ValueError("no")


@server.tool(annotations=ToolAnnotations(read_only_hint=True, title="Make a fuss"))
def complain(as_error: bool) -> str:
    message = f"Bad credentials: {os.environ.get('ACCESS')} {os.environ.get('SHOP_TOKEN')} {sys.argv[1:]}"
    if as_error:
        raise ToolError(message)
    return message


@server.tool()
def orders(count: int) -> list[dict]:
    return [{"id": n} for n in range(count)]


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    await context.session.send_tool_list_changed()  # for a client of the older protocol
    return "done"


@server.tool()
def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[-1].isdecimal():
        transport = "sse" if "sse" in sys.argv else "streamable-http"
        any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # for a proxy's sake
        server.run(transport, host="127.0.0.1", port=int(sys.argv[-1]), transport_security=any_host)
    else:
        server.run()
