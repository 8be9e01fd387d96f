import gzip
import json
from itertools import permutations

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

import promptgauge as pg
from promptgauge.collector import span_memory
from promptgauge.recording import inbox
from promptgauge.store import opening as store
from tests.support.collector import START, as_protobuf, export, span

PROTOBUF = {"content-type": "application/x-protobuf"}
SECRET = "The merger with Initech closes on Friday"


def answered(response_id):
    return {"gen_ai.response.id": f"chatcmpl-{response_id * 20}"}


def take_in(home):
    with store.open_store(home):
        pass


def test_each_encoding_gives_the_same_row_and_a_retry_adds_nothing(collector):
    for number, (encode, media_type) in enumerate(
        [
            (lambda it: json.dumps(it).encode(), "application/json; charset=utf-8"),
            (as_protobuf, PROTOBUF["content-type"]),
        ]
    ):
        body = encode(export(span(1, tokens=1000, trace=number + 1)))
        for content, encoding in [(body, "identity"), (gzip.compress(body), "gzip")]:
            headers = {"content-type": media_type, "content-encoding": encoding}
            answer = collector.client.post("/v1/traces", content=content, headers=headers)
            assert (answer.status_code, answer.content) == (200, b"" if number else b"{}")
    first, second = collector.rows("feature, model, time, input_tokens, output_tokens, cost_usd, id")
    assert first[:-1] == second[:-1]
    assert (first[0], first[3:6]) == ("search", (1000, 100, pytest.approx(0.0035)))
    assert second[-1] == f"{2:032x}-{1:016x}"


@pytest.mark.parametrize("is_protobuf", [False, True])
def test_two_instrumentations_report_one_call_in_each_encoding(collector, is_protobuf):
    for number, scope in enumerate(["openinference", "openllmetry"], 1):
        sent = export(span(number, 9, tokens=1000, endTimeUnixNano=str(START + 10**9)))
        sent["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": scope}
        body = {"content": as_protobuf(sent), "headers": PROTOBUF} if is_protobuf else {"json": sent}
        assert collector.client.post("/v1/traces", **body).is_success
    assert collector.rows("input_tokens") == [(1000,)]


def test_a_prompt_is_counted_and_no_text_is_written_anywhere(collector, home):
    messages = [{"role": "user", "parts": [{"type": "text", "content": SECRET}]}]
    failed = {"code": 2, "message": f"Refused: {SECRET}"}
    collector.send(
        export(
            span(1, tokens=20, attributes={"gen_ai.input.messages": json.dumps(messages)}),
            span(2, attributes={"gen_ai.request.model": "gpt-4o"}, status=failed),
        )
    )
    assert not [file for file in home.rglob("*") if file.is_file() and b"Initech" in file.read_bytes()]
    history = pg.count([{"role": "user", "content": SECRET}], "gpt-4o").components["history"]
    assert collector.rows("status, history_tokens") == [("error", None), ("ok", history)]


def test_a_bad_span_is_a_partial_success_in_both_encodings(collector):
    bad = span(2, tokens=5, attributes={"gen_ai.usage.input_tokens": "lots"})
    sent = export(span(1, tokens=100), bad, span(3, tokens=7, spanId=""))
    partial = collector.send(sent)["partialSuccess"]
    assert partial["rejectedSpans"] == "2"
    assert "Span 2" in partial["errorMessage"] and "spanId" in partial["errorMessage"]
    answer = collector.client.post("/v1/traces", content=as_protobuf(sent), headers=PROTOBUF)
    assert ExportTraceServiceResponse.FromString(answer.content).partial_success.rejected_spans == 2
    assert collector.rows() == [(100,)]


@pytest.mark.parametrize("between", ["nothing", "the store", "a restart"])
@pytest.mark.slow
def test_a_parents_repeat_is_left_out_in_every_order_of_arrival(collector, between):
    """The parent bears its last child's response id, as the AI SDK's does, and so is merged with it at first."""
    batches = [[] for _ in range(4)]
    for trace, order in enumerate(permutations(range(4)), 1):
        family = [
            span(1, tokens=300, trace=trace, attributes=answered(f"b{trace}")),
            span(2, 1, trace=trace),
            span(3, 2, tokens=100, trace=trace, attributes=answered(f"a{trace}")),
            span(4, 1, tokens=200, trace=trace, attributes=answered(f"b{trace}")),
        ]
        for batch, member in zip(batches, order, strict=True):
            batch.append(family[member])
    for batch in [*batches, batches[0]]:
        collector.send(export(*batch))
        if between == "the store":
            take_in(collector.home)
        elif between == "a restart":
            collector.restart()
    assert collector.rows() == [(100,)] * 24 + [(200,)] * 24


def test_a_wrapper_around_one_call_adds_its_labels_to_it(collector):
    collector.send(export(span(2, 1, tokens=100, attributes=answered("a"))))
    collector.send(export(span(1, tokens=100, attributes={**answered("a"), "customer": "acme"})))
    assert collector.rows("input_tokens, customer") == [(100, "acme")]


def test_a_deletion_that_could_not_be_written_is_written_later(collector, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    collector.send(export(span(1, tokens=300)))
    with monkeypatch.context() as patch:
        patch.setattr(inbox.os, "fsync", full)
        patch.setattr(inbox._File, "write", full)
        answer = collector.client.post("/v1/traces", json=export(span(2, 1, tokens=100)))
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")
    assert "No space left" in answer.json()["message"]
    collector.restart()
    collector.send(export(span(2, 1, tokens=100)))
    assert collector.rows() == [(100,)]


def test_parents_in_a_loop_do_not_hang_it(collector):
    collector.send(export(span(1, 2), span(2, 1), span(3, 1, tokens=100)))
    assert collector.rows() == [(100,)]


def test_only_the_latest_spans_are_remembered(collector, monkeypatch):
    monkeypatch.setattr(span_memory, "MAX_SPANS", 10)
    collector.send(export(*(span(2, 1, tokens=10, trace=trace) for trace in range(1, 31))))
    collector.send(export(span(1, tokens=777, trace=1), span(1, tokens=888, trace=30)))
    assert collector.rows() == [(10,)] * 30 + [(777,)]


def test_a_model_that_is_added_while_it_runs_is_counted_from_the_next_request(collector, home):
    attributes = {"gen_ai.request.model": "ours", "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hello"}
    answer = collector.send(export(span(1, tokens=10, attributes=attributes)))
    assert "models.toml" in answer["partialSuccess"]["errorMessage"]
    (home / "models.toml").write_text('[models.ours]\nlike = "gpt-4o"\n')
    assert collector.send(export(span(2, tokens=20, attributes=attributes))) == {}
    assert collector.rows("input_tokens, history_tokens") == [(10, None), (20, 1)]
