"""From an MCP tool's reply to a Result."""

import base64
import mimetypes
from urllib.parse import unquote

from mcp import types

from tools.results import File, Result


def result_of(reply: types.CallToolResult) -> Result:
    texts: list[str] = []
    files: list[File] = []
    for part in reply.content:
        match part:
            case types.TextContent():
                texts.append(part.text)
            case types.ImageContent() | types.AudioContent():
                name = f"{part.type}-{len(files) + 1}{mimetypes.guess_extension(part.mime_type) or ''}"
                files.append(File(name, base64.b64decode(part.data), part.mime_type))
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                name = unquote(str(blob.uri)).rpartition("/")[2] or "file"
                files.append(File(name, base64.b64decode(blob.blob), blob.mime_type or ""))
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                texts.append(resource.text)
            case types.ResourceLink():
                texts.append(f"{part.name}: {part.uri}")
    return Result("\n".join(texts) if texts or files else reply.structured_content, files=files)
