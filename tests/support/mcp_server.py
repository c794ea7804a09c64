"""An MCP server with awkward tools. With a port it speaks streamable HTTP, otherwise stdio."""

import os
import sys

from mcp.server.mcpserver import Context, Image, MCPServer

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


@server.tool()
def echo(text: str) -> str:
    return text


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool(description="<b hx-get=/x>markup</b>")
def refuse() -> str:
    raise ValueError("no")


@server.tool()
def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
