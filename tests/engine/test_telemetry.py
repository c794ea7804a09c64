import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from conversations.engine.telemetry import provider_name
from tests.support.provider import calls, says, usage
from tests.support.site import manage


@pytest.mark.parametrize("with_content", [False, True])
def test_a_turn_reaches_the_collector_as_spans(assistant, provider, with_content):
    spans = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            export = ExportTraceServiceRequest.FromString(
                self.rfile.read(int(self.headers["Content-Length"]))
            )
            spans.extend(export.resource_spans[0].scope_spans[0].spans)
            self.send_response(200)
            self.end_headers()

    provider.will(
        calls(("fail", {"how": "PRIVATE", "message": "PRIVATE"})),
        says("PRIVATE", usage(7, 3) | {"id": "r1", "model": "m-2027"}),
    )
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        manage(
            *("ask", "PRIVATE"),
            OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{collector.server_port}",
            OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=str(with_content),
        )
        collector.shutdown()
    root, _, call, answer = spans
    assert [span.name for span in spans] == [
        "invoke_agent Tester",
        "chat vendor/scripted",
        "execute_tool fail",
        "chat vendor/scripted",
    ]
    assert call.parent_span_id == root.span_id and call.status.code == call.status.STATUS_CODE_ERROR
    assert {a.key: a.value.int_value for a in answer.attributes}["gen_ai.usage.input_tokens"] == 7
    assert {a.key: a.value.string_value for a in answer.attributes}.items() >= {
        ("gen_ai.provider.name", "openai"),
        ("gen_ai.response.id", "r1"),
        ("gen_ai.response.model", "m-2027"),
        ("server.address", "127.0.0.1"),
    }
    assert ("PRIVATE" in str(spans)) == with_content


@pytest.mark.parametrize(("exporter", "is_on"), [("otlp", "True"), ("none", "False")])
def test_the_standard_switch_turns_it_off(db, exporter, is_on):
    shown = manage(
        *("shell", "--no-imports", "-c", "from django.conf import settings; print(settings.TELEMETRY)"),
        OTEL_EXPORTER_OTLP_ENDPOINT="http://127.0.0.1:1",
        OTEL_TRACES_EXPORTER=exporter,
    )
    assert shown.stdout.strip() == is_on


def test_a_provider_is_named_by_its_host():
    hosts = ["api.x.ai", "shop.openai.azure.com", "generativelanguage.googleapis.com", "relax.ai"]
    assert list(map(provider_name, hosts)) == ["x_ai", "azure.ai.openai", "gcp.gemini", "openai"]
