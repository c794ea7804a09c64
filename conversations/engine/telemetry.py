"""Optional OpenTelemetry export, by the GenAI conventions. A turn is exported from its rows once it ends."""

import json
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from conversations.engine.events import Event, Listener
from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.models import Round, ToolCall, Trace
from conversations.models.tool_call import PREVIEW_CHARS

PORTS = {"http": 80, "https": 443}
PROVIDERS = {
    "openai.azure.com": "azure.ai.openai",
    "cognitiveservices.azure.com": "azure.ai.openai",
    "services.ai.azure.com": "azure.ai.inference",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "googleapis.com": "gcp.vertex_ai",
    "anthropic.com": "anthropic",
    "cohere.ai": "cohere",
    "deepseek.com": "deepseek",
    "groq.com": "groq",
    "mistral.ai": "mistral_ai",
    "perplexity.ai": "perplexity",
    "x.ai": "x_ai",
}


def recording(listener: Listener) -> Listener:
    if not settings.TELEMETRY:
        return listener
    _tracer()

    def listen(event: Event, trace: Trace) -> None:
        listener(event, trace)
        if event is Event.RELEASED and trace.turn.is_finished:
            _export(trace)

    return listen


@cache
def _tracer() -> Any:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({"service.name": "tracechat"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider.get_tracer("tracechat")


def _export(trace: Trace) -> None:
    turn = trace.turn
    name = turn.assistant.name if turn.assistant else ""
    shared: Json = {"gen_ai.conversation.id": str(turn.conversation_id)}
    address = urlsplit(turn.assistant.provider.address if turn.assistant else "")
    provider = {"gen_ai.provider.name": provider_name(address.hostname or "")}
    server = {"server.address": address.hostname, "server.port": address.port or PORTS.get(address.scheme)}
    # After a Retry, the earlier rounds have been exported already.
    rounds = trace.rounds[turn.rounds_before_retry :]
    began = rounds[0].started_at if turn.rounds_before_retry and rounds else turn.created_at
    attributes = shared | provider | {"gen_ai.agent.name": name}
    root = _span("invoke_agent", name, None, began, timezone.now(), turn.cause, attributes)
    for round_ in rounds:
        attributes = shared | provider | server | _of_round(round_, trace)
        _span("chat", round_.model, root, round_.started_at, round_.finished_at, round_.cause, attributes)
        for call in trace.calls_of(round_):
            start = call.started_at or call.created_at
            end = start + timedelta(milliseconds=call.duration_ms or 0)
            error = "" if call.status == "succeeded" else call.failure or call.status
            _span("execute_tool", call.name, root, start, end, error, shared | _of_call(call))


def provider_name(host: str) -> str:
    """To the conventions, any other server that speaks OpenAI's API is "openai", at its own address."""
    if not host:
        return "tracechat.demo"
    if host.startswith("bedrock"):
        return "aws.bedrock"
    return next((name for domain, name in PROVIDERS.items() if f".{host}".endswith(f".{domain}")), "openai")


def _of_round(round_: Round, trace: Trace) -> Json:
    response = round_.response or {}
    attributes: Json = {
        "gen_ai.request.model": round_.model,
        "gen_ai.request.stream": True,
        "gen_ai.output.type": "json" if round_.structured else None,
        "gen_ai.response.id": response.get("id"),
        "gen_ai.response.model": response.get("model"),
        "gen_ai.response.finish_reasons": [round_.finish_reason] if round_.finish_reason else None,
        "gen_ai.usage.input_tokens": round_.input_tokens,
        "gen_ai.usage.output_tokens": round_.output_tokens,
    }
    if round_.started_at and round_.first_token_at:
        waited = round_.first_token_at - round_.started_at
        attributes["gen_ai.response.time_to_first_chunk"] = waited.total_seconds()
    if settings.TELEMETRY_CONTENT:
        question = {"role": "user", "parts": [{"type": "text", "content": trace.question}]}
        attributes["gen_ai.input.messages"] = json.dumps([question], ensure_ascii=False)
        attributes["gen_ai.output.messages"] = json.dumps([_reply(round_, trace)], ensure_ascii=False)
    return attributes


def _reply(round_: Round, trace: Trace) -> Json:
    text = trace.said(round_).text
    parts: list[Json] = [{"type": "text", "content": text}] if text else []
    for call in trace.calls_of(round_):
        arguments = structure(call.arguments[:PREVIEW_CHARS]) or call.arguments[:PREVIEW_CHARS]
        parts.append({"type": "tool_call", "id": call.provider_id, "name": call.name, "arguments": arguments})
    reason = "error" if round_.cause else round_.finish_reason.replace("tool_calls", "tool_call") or "stop"
    return {"role": "assistant", "parts": parts, "finish_reason": reason}


def _of_call(call: ToolCall) -> Json:
    attributes = {
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.type": "extension" if call.is_hosted else "function",
        "gen_ai.tool.call.id": call.provider_id,
    }
    if settings.TELEMETRY_CONTENT:
        attributes["gen_ai.tool.call.arguments"] = call.arguments
        attributes["gen_ai.tool.call.result"] = call.preview
    return attributes


def _span(
    operation: str,
    subject: str,
    parent: Any,
    start: datetime | None,
    end: datetime | None,
    error: str,
    known: Json,
) -> Any:
    from opentelemetry import context, trace

    attributes = {key: value for key, value in known.items() if value is not None}
    span = _tracer().start_span(
        f"{operation} {subject}",
        trace.set_span_in_context(parent) if parent else context.Context(),
        trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL,
        attributes | {"gen_ai.operation.name": operation},
        start_time=start and int(start.timestamp() * 1e9),
    )
    if error:
        span.set_attribute("error.type", str(error))
        span.set_status(trace.StatusCode.ERROR)
    span.end(end and int(end.timestamp() * 1e9))
    return span
