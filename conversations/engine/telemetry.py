"""Optional OpenTelemetry export, by the GenAI conventions. A turn is exported from its rows once it ends."""

import json
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.utils import timezone

from conversations.engine.events import Event, Listener
from conversations.llm.request import Json
from conversations.models import Round, ToolCall, Trace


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
    provider = turn.assistant.provider.name if turn.assistant else None
    shared = {"conversation.id": str(turn.conversation_id), "provider.name": provider}
    # After a Retry, the earlier rounds have been exported already.
    rounds = trace.rounds[turn.rounds_before_retry :]
    began = rounds[0].started_at if turn.rounds_before_retry and rounds else turn.created_at
    root = _span("invoke_agent", name, None, began, timezone.now(), turn.cause, shared | {"agent.name": name})
    for round_ in rounds:
        attributes = shared | _of_round(round_, trace)
        _span("chat", round_.model, root, round_.started_at, round_.finished_at, round_.cause, attributes)
        for call in trace.calls_of(round_):
            start = call.started_at or call.created_at
            end = start + timedelta(milliseconds=call.duration_ms or 0)
            error = "" if call.status == "succeeded" else call.failure or call.status
            _span("execute_tool", call.name, root, start, end, error, shared | _of_call(call))


def _of_round(round_: Round, trace: Trace) -> Json:
    attributes: Json = {
        "request.model": round_.model,
        "usage.input_tokens": round_.input_tokens,
        "usage.output_tokens": round_.output_tokens,
        "response.finish_reasons": [round_.finish_reason] if round_.finish_reason else None,
    }
    if settings.TELEMETRY_CONTENT:
        attributes["input.messages"] = _messages("user", trace.question)
        attributes["output.messages"] = _messages("assistant", trace.said(round_).text)
    return attributes


def _of_call(call: ToolCall) -> Json:
    content = {"tool.call.arguments": call.arguments, "tool.call.result": call.preview}
    return {"tool.name": call.name, "tool.call.id": call.provider_id} | (
        content if settings.TELEMETRY_CONTENT else {}
    )


def _messages(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}], ensure_ascii=False)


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

    attributes = {f"gen_ai.{key}": value for key, value in known.items() if value is not None}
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
