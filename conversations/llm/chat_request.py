"""Writes a Chat Completions request."""

from collections.abc import Iterator

from conversations.llm.request import (
    GENERAL_CHOICES,
    THOUGHT_IN_CONTENT,
    Entry,
    Json,
    PastCall,
    Request,
    Workaround,
)

# Gemini's documented stand-in for calls that it did not make.
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def body(request: Request) -> Json:
    result = request.options | {"model": request.model, "messages": messages(request), "stream": True}
    if Workaround.NO_STREAM_OPTIONS not in request.workarounds:
        result["stream_options"] = {"include_usage": True}
    if Workaround.COMPLETION_TOKENS in request.workarounds and "max_tokens" in result:
        result["max_completion_tokens"] = result.pop("max_tokens")
    if Workaround.NO_REASONING_EFFORT in request.workarounds:
        result["reasoning_effort"] = "none"
    if request.sent_tools:
        result["tools"] = [nested(tool) for tool in request.sent_tools]
    else:
        result.pop("parallel_tool_calls", None)
    choice = request.sent_choice
    if choice not in GENERAL_CHOICES:
        result["tool_choice"] = nested({"type": request.sent_tools[0]["type"], "name": choice})
    elif choice != "auto":
        result["tool_choice"] = choice
    if request.sent_schema:
        result["response_format"] = {"type": "json_schema", "json_schema": request.sent_schema}
    return result


def messages(request: Request) -> list[Json]:
    system = [{"role": "system", "content": request.sent_prompt}] if request.sent_prompt else []
    custom = request.custom_names
    said = [message for entry in request.history for message in _messages(entry, request, custom)]
    if system and said and Workaround.PROMPT_AS_USER in request.workarounds:
        said[0]["content"] = f"{request.sent_prompt}\n\n{said[0].get('content', '')}"
        return said
    return system + said


def nested(flat: Json) -> Json:
    return {"type": flat["type"], flat["type"]: {key: value for key, value in flat.items() if key != "type"}}


def _messages(entry: Entry, request: Request, custom: set[str]) -> Iterator[Json]:
    message: Json = {"role": entry.role} | request.private(entry.private)
    content = message.pop(THOUGHT_IN_CONTENT, "") + entry.content
    if content or Workaround.PAD_CONTENT in request.workarounds:
        message["content"] = content
    if entry.role == "assistant" and Workaround.PAD_REASONING in request.workarounds:
        message.setdefault("reasoning_content", "")
    if entry.calls:
        message["tool_calls"] = [_call(call, custom) | request.private(call.private) for call in entry.calls]
        if Workaround.PAD_SIGNATURE in request.workarounds:
            message["tool_calls"][0].setdefault("extra_content", NO_SIGNATURE)
    yield message
    for call in entry.calls:
        yield {"role": "tool", "tool_call_id": call.id, "content": call.result}


def _call(call: PastCall, custom: set[str]) -> Json:
    if call.custom and call.name in custom:
        return {"id": call.id, "type": "custom", "custom": {"name": call.name, "input": call.arguments}}
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": call.as_function()},
    }
