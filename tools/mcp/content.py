"""From an MCP tool's reply to a Result."""

import base64
import json
import mimetypes
from typing import Any
from urllib.parse import unquote

from mcp import types
from pydantic_core import from_json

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
    if any(_repeats_a_file(reply.structured_content, part) for part in reply.content):
        return Result("\n".join(texts), files=files)
    return _with_data(texts, reply.structured_content, files)


def _repeats_a_file(data: object, part: types.ContentBlock) -> bool:
    if data and isinstance(part, types.ImageContent | types.AudioContent):
        return part.data[:200] in json.dumps(data)
    return False


def _with_data(texts: list[str], data: Any, files: list[File]) -> Result:
    """The model gets both the text and the data, but not twice where the text only spells the data out."""
    text = "\n".join(texts)
    parsed = [_parsed(each) for each in texts]
    if data is None or data == {}:
        is_records = len(parsed) > 1 and all(isinstance(each, dict) for each in parsed)
        return Result(parsed if is_records else text, files=files)
    # Servers wrap what is not an object in one, usually as {"result": …}.
    (inner,) = data.values() if isinstance(data, dict) and len(data) == 1 else [data]
    if inner in (text, [{"type": "text", "text": text}]):
        return Result(text, files=files)
    if inner in (parsed, texts) or parsed == [inner]:
        return Result(inner, files=files)
    if parsed in ([], [data]):
        return Result(data, files=files)
    is_prose = isinstance(parsed[0], str)
    return Result({"text": text, "data": data}, summary=text if is_prose else "", files=files)


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text
