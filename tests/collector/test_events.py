import json
from itertools import permutations

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from promptgauge.logs.gathering import files_of, gather
from tests.support.agent_logs import CALLS, MODEL, claude_code_usage, gen_ai_usage, otlp

SECRET = "The merger with Initech closes on Friday"


def send(collector, export):
    answer = collector.client.post("/v1/logs" if "resourceLogs" in export else "/v1/traces", json=export)
    assert answer.status_code == 200
    return answer.json().get("partialSuccess", {}).get("errorMessage", "")


def test_an_event_is_one_row_in_either_encoding(collector):
    export = otlp("Logs", 1, claude_code_usage(*CALLS[0]), traceId="", spanId="", timeUnixNano="1790000000000000000")
    body = ParseDict(export, ExportLogsServiceRequest()).SerializeToString()
    assert collector.client.post(
        "/v1/logs", content=body, headers={"content-type": "application/x-protobuf"}
    ).is_success
    send(collector, export)
    assert collector.rows("model, input_tokens") == [(MODEL, 20_907)]


@pytest.mark.slow
def test_a_call_is_one_row_with_its_model_and_prompt_in_every_order(collector, home):
    for number, order in enumerate(permutations(range(4)), 1):
        trace = {"traceId": f"{number:032x}"}
        counts = {key: it for key, it in gen_ai_usage(*CALLS[0]).items() if key != "gen_ai.request.model"}
        exports = [
            otlp("Spans", 1, {"model": "gpt-4o"}, **trace),
            otlp("Spans", 2, counts, parentSpanId=f"{1:016}", **trace),
            otlp("Logs", 2, counts, **trace),
            otlp("Logs", 2, {"content": SECRET}, eventName="gen_ai.user.message", **trace),
        ]
        for place in order:
            send(collector, exports[place])
    assert collector.rows("model, input_tokens, history_tokens > 0") == [("gpt-4o", 20_907, True)] * 24
    assert not [file for file in home.rglob("*") if file.is_file() and b"Initech" in file.read_bytes()]


def test_its_notes_are_an_imports(collector):
    export = otlp("Spans", 1, gen_ai_usage(*CALLS[0]) | {"gen_ai.usage.vision_tokens": 77})
    [notice] = gather(files_of(json.dumps(export))).notices
    assert send(collector, export) == notice.text


def test_it_names_a_service_until_that_sends_a_call(collector, caplog):
    idle = otlp("Spans", 1, {"service.name": "shop"})
    assert "'shop'" in send(collector, idle) and "'shop'" in caplog.text
    send(collector, otlp("Spans", 2, {"service.name": "shop", **gen_ai_usage(*CALLS[0])}))
    assert send(collector, idle) == ""


@pytest.mark.parametrize(
    ("path", "kind", "words"),
    [("/v1/metrics", "json", "no metrics"), ("/Export", "grpc", "http/protobuf"), ("/", "json", "/v1/traces")],
)
def test_it_says_so_when_it_keeps_nothing_from_a_route(collector, caplog, path, kind, words):
    answer = collector.client.post(path, headers={"content-type": f"application/{kind}"})
    assert (answer.status_code, words in answer.text, words in caplog.text) == (404, True, True)
