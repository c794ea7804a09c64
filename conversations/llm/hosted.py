"""What the provider's own tools did, and what its answer cites, from Responses API items."""

import base64
import json
import mimetypes
import re

from conversations.llm.reply import ReplyCall
from conversations.llm.request import Json

ITEM_TYPES = ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call")
RESULT_KEYS = ("sources", "results", "result", "outputs", "output", "error")
INLINE_IMAGE = re.compile(
    r"data:(image/[\w.+-]+);base64,((?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2,3}={0,2})?)"
)
MAX_CITATIONS = 100


def describe(call: ReplyCall, item: Json) -> None:
    fields = {key: value for key, value in (item | (item.get("action") or {})).items() if value}
    results = {key: fields.pop(key) for key in RESULT_KEYS if key in fields}
    if isinstance(results.get("outputs"), list):
        results["outputs"] = [_without_image_data(call, output) for output in results["outputs"]]
    inputs = {key: value for key, value in fields.items() if key not in ("id", "type", "status", "action")}
    call.arguments.add(json.dumps(inputs, ensure_ascii=False))
    call.hosted_output = json.dumps(results or {"status": item.get("status")}, ensure_ascii=False)
    call.hosted_failed = item.get("status") in ("failed", "incomplete") or "error" in results


def citations(items: list[Json], text: str) -> list[Json]:
    """Files, and those pages that the text does not link to itself."""
    parts = [part for item in items if item["type"] == "message" for part in item.get("content") or []]
    found = {}
    for annotation in (each for part in parts for each in part.get("annotations") or []):
        url = str(annotation.get("url") or "")
        name = annotation.get("filename") or annotation.get("title") or annotation.get("file_id") or url
        if name and not (url and url in text):
            is_link = url.startswith(("https://", "http://"))
            found[name, url] = {"name": str(name)[:200], "url": url if is_link else ""}
    return list(found.values())[:MAX_CITATIONS]


def _without_image_data(call: ReplyCall, output: Json) -> Json:
    image = INLINE_IMAGE.fullmatch(str(output.get("url") or ""))
    if image is None:
        return output
    name = f"image-{len(call.hosted_files) + 1}{mimetypes.guess_extension(image[1]) or ''}"
    call.hosted_files[name] = base64.b64decode(image[2] + "==")
    return {"type": "image", "name": name}
