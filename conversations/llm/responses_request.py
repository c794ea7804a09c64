"""Writes a stateless Responses API request."""

from collections.abc import Iterator

from conversations.llm.request import GENERAL_CHOICES, Entry, Json, PastCall, Request, Workaround

CALL_ITEMS = ("function_call", "custom_tool_call")
HOSTED_DETAILS = {
    "web_search": "web_search_call.action.sources",
    "code_interpreter": "code_interpreter_call.outputs",
}


def with_defaults(options: Json, hosted_tools: list[Json]) -> Json:
    """An assistant's options under this API's names, asking for all that the trace can show."""
    options = dict(options)
    reasoning: Json = {"summary": "auto"}
    if "reasoning_effort" in options:
        reasoning["effort"] = options.pop("reasoning_effort")
    for name in ("max_tokens", "max_completion_tokens"):
        if name in options:
            options.setdefault("max_output_tokens", options.pop(name))
    if isinstance(options.setdefault("reasoning", {}), dict):
        options["reasoning"] = reasoning | options["reasoning"]
    details = [HOSTED_DETAILS[tool["type"]] for tool in hosted_tools if tool["type"] in HOSTED_DETAILS]
    if details:
        options["include"] = list(dict.fromkeys([*options.get("include", []), *details]))
    return options


def body(request: Request) -> Json:
    custom = request.custom_names
    items = [item for entry in request.history for item in _items(entry, request, custom)]
    result: Json = _accepted_options(request) | {
        "model": request.model,
        "input": items,
        "stream": True,
        "store": False,
    }
    if request.sent_prompt:
        result["instructions"] = request.sent_prompt
    # Left to its default, strict mode would make every optional parameter required.
    tools = [tool | {"strict": False} if tool["type"] == "function" else tool for tool in request.sent_tools]
    tools += request.hosted_tools if request.choice in ("auto", "required") else []
    if tools:
        result["tools"] = tools
    choice = request.sent_choice
    if choice not in GENERAL_CHOICES:
        result["tool_choice"] = {"type": tools[0]["type"], "name": choice}
    elif choice != "auto":
        result["tool_choice"] = choice
    if request.sent_schema:
        result["text"] = result.get("text", {}) | {"format": {"type": "json_schema", **request.sent_schema}}
    return result


def _accepted_options(request: Request) -> Json:
    options = dict(request.options)
    if Workaround.NO_REASONING_SUMMARY in request.workarounds and isinstance(options.get("reasoning"), dict):
        reasoning = {key: value for key, value in options.pop("reasoning").items() if key != "summary"}
        if reasoning:
            options["reasoning"] = reasoning
    include = list(options.pop("include", []))
    if Workaround.NO_HOSTED_DETAILS in request.workarounds:
        include = [each for each in include if each not in HOSTED_DETAILS.values()]
    if Workaround.NO_ENCRYPTED_REASONING not in request.workarounds:
        include.append("reasoning.encrypted_content")
    if include:
        options["include"] = include
    return options


def _items(entry: Entry, request: Request, custom: set[str]) -> Iterator[Json]:
    calls = [_call(call, custom) for call in entry.calls]
    if own := request.private(entry.private).get("items"):
        # Reasoning must come back in its place, ahead of the item that it led to.
        remaining = iter(calls)
        yield from (_with_id(next(remaining), item) if item["type"] in CALL_ITEMS else item for item in own)
    else:
        if entry.content:
            yield {"role": entry.role, "content": entry.content}
        yield from calls
    for call, item in zip(entry.calls, calls, strict=True):
        urls = [] if Workaround.NO_IMAGES in request.workarounds else call.images
        images = [{"type": "input_image", "image_url": url} for url in urls]
        output = [{"type": "input_text", "text": call.result}, *images] if images else call.result
        yield {"type": f"{item['type']}_output", "call_id": call.id, "output": output}


def _call(call: PastCall, custom: set[str]) -> Json:
    if call.custom and call.name in custom:
        return {"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.arguments}
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.as_function()}


def _with_id(call: Json, original: Json) -> Json:
    return call | {"id": original["id"]} if original.get("id") and original["type"] == call["type"] else call
