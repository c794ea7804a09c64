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
    return _with_data(texts, _without_files(reply.structured_content, reply.content), files)


def _without_files(data: Any, parts: list[types.ContentBlock]) -> Any:
    """Servers repeat an image in their data, where it would reach the model as megabytes of text."""
    for part in parts if data else ():
        if isinstance(part, types.ImageContent | types.AudioContent) and part.data:
            data = json.loads(json.dumps(data).replace(json.dumps(part.data), f'"[{part.type}]"'))
    return data


def _with_data(texts: list[str], data: Any, files: list[File]) -> Result:
    """The model gets both the text and the data, but not twice where the text only spells the data out."""
    text = "\n".join(texts)
    parsed = [_parsed(each) for each in texts]
    if data is None or data == {}:
        is_records = len(parsed) > 1 and all(isinstance(each, dict) for each in parsed)
        return Result(parsed if is_records else text, files=files)
    # Servers wrap what is not an object in one, usually as {"result": …}.
    (inner,) = data.values() if isinstance(data, dict) and list(data) in (["result"], ["content"]) else [data]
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
