"""The attributes are those that each instrumentation wrote for calls to a loopback server."""

import json
from contextlib import closing
from datetime import datetime

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge.collector.span_memory import SpanMemory
from promptgauge.logs.gathering import files_of, gather
from promptgauge.logs.otel.calls import call_spans
from promptgauge.logs.otel.otlp import spans_in
from tests.support.exchanges import COMPLETION_USD, MESSAGE_USD, TOO_LONG, completion, stored

CLAUDE = {"gen_ai.request.model": "claude-sonnet-4-5"}
TOTALS = {"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 120}
GPT = {"gen_ai.request.model": "gpt-4o", "gen_ai.response.model": "gpt-4o-2024-08-06", **TOTALS}
READ = {"gen_ai.usage.cache_read.input_tokens": 900}
WRITTEN = {"gen_ai.usage.cache_write.input_tokens": 50, "anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 20}


def encoded(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [encoded(item) for item in value]}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def holder(attributes):
    return {"attributes": [{"key": key, "value": encoded(value)} for key, value in attributes.items()]}


def span(number, attributes, parent=None, status=None):
    ids = {"traceId": "f" * 32, "spanId": f"{number:016}", "parentSpanId": f"{parent:016}" if parent else ""}
    return {**ids, "startTimeUnixNano": "1788264000000000000", "status": status or {}, **holder(attributes)}


def line(*spans, service="search"):
    return {"resourceSpans": [{"resource": holder({"service.name": service}), "scopeSpans": [{"spans": spans}]}]}


@pytest.mark.parametrize(
    ("attributes", "usd"),
    [
        (GPT | READ | {"gen_ai.provider.name": "openai", "gen_ai.response.finish_reasons": ["stop"]}, COMPLETION_USD),
        (CLAUDE | TOTALS | READ | WRITTEN | {"anthropic.message.stop_reason": "stop"}, MESSAGE_USD),
        (
            GPT
            | {
                "gen_ai.system": "openai",
                "metadata.usage_object": repr(completion()["usage"]),
                "gen_ai.response.finish_reasons": '["stop"]',
                "llm.is_streaming": "False",
            },
            COMPLETION_USD,
        ),
    ],
    ids=["GenAI instrumentation", "Anthropic's SDK", "LiteLLM"],
)
def test_a_call_is_priced_with_its_cache(take, attributes, usd):
    report = take([line(span(1, attributes | {"user.id": "acme"}), span(2, {"http.method": "GET"}))])
    assert report.files[0].format == "OpenTelemetry spans"
    assert stored("time, feature, customer, input_tokens, stop_reason, cost_usd") == [
        (datetime(2026, 9, 1, 12), "search", "acme", 1000, "stop", approx(usd))
    ]


def test_cache_above_the_input_shows_an_emitter_that_leaves_it_out(take):
    take([line(span(1, CLAUDE | READ | WRITTEN | {"gen_ai.usage.prompt_tokens": 50}), service="unknown_service")])
    assert stored("input_tokens, feature") == [(1000, None)]


def test_an_agents_span_that_repeats_its_calls_usage_is_left_out(take):
    agent = span(1, GPT | {"gen_ai.usage.input_tokens": 2000})
    report = take([line(agent), line(span(3, GPT, parent=2), span(4, GPT, parent=1)), line(span(2, {}, parent=1))])
    assert stored("input_tokens") == [(1000,), (1000,)]
    assert report.files[0].notes == [
        "Left out 1 record repeating the usage of the spans inside.",
        "Left out 1 record with no usage.",
    ]


def test_an_sdks_span_inside_the_instrumentations_is_one_request_with_the_facts_of_both(take):
    call = CLAUDE | TOTALS | READ | {"gen_ai.response.id": "msg_0000000000000001"}
    take([line(span(2, call | WRITTEN, parent=1), span(1, call | {"customer": "acme"}))])
    assert stored("customer, cost_usd") == [("acme", approx(MESSAGE_USD))]


@pytest.mark.parametrize(
    "spans",
    [
        [span(1, CLAUDE, status={"code": 2, "message": TOO_LONG})],
        [span(1, CLAUDE | {"error.message": TOO_LONG}, status={"code": 2})],
        [span(2, CLAUDE, parent=1, status={"code": 2}), span(1, CLAUDE, status={"code": 2, "message": TOO_LONG})],
    ],
    ids=["in the status", "in an attribute", "in the span around"],
)
def test_a_rejection_is_read_wherever_its_message_is(take, spans):
    take([line(*spans)])
    assert stored("error_kind, rejected_tokens") == [("context", 210_000)]


def test_a_bad_span_does_not_cost_the_others_on_its_line(take):
    report = take([line(span(1, GPT | {"gen_ai.usage.input_tokens": "many"}), span(2, GPT))])
    assert report.added == 1
    assert [row.reason for row in report.bad_rows] == [
        "Span 0000000000000001: The usage field input_tokens should be a number of tokens."
    ]


QUESTION = {"role": "user", "content": "Where is my order?"}
TOOL = {"name": "find_order", "description": "Finds an order.", "parameters": {"type": "object", "properties": {}}}
SENT = {
    "messages": [{"role": "system", "content": "Be brief."}, QUESTION],
    "tools": [{"type": "function", "function": TOOL}],
}


@pytest.mark.parametrize(
    "attributes",
    [
        GPT
        | {
            "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief."}]),
            "gen_ai.input.messages": json.dumps(
                [{"role": "user", "parts": [{"type": "text", "content": QUESTION["content"]}]}]
            ),
            "gen_ai.tool.definitions": json.dumps([{"type": "function", **TOOL}]),
        },
        GPT
        | {f"gen_ai.prompt.{n}.{key}": value for n, turn in enumerate(SENT["messages"]) for key, value in turn.items()}
        | {f"llm.request.functions.0.{key}": it if key != "parameters" else json.dumps(it) for key, it in TOOL.items()},
        {"llm.model_name": "gpt-4o", "llm.token_count.prompt": 1000, "llm.token_count.completion": 120}
        | {
            f"llm.input_messages.{n}.message.{key}": value
            for n, turn in enumerate(SENT["messages"])
            for key, value in turn.items()
        }
        | {"llm.tools.0.tool.json_schema": json.dumps(SENT["tools"][0])},
        GPT | {"ai.prompt.messages": json.dumps(SENT["messages"]), "ai.prompt.tools": [json.dumps(SENT["tools"][0])]},
    ],
    ids=["GenAI", "OpenLLMetry", "OpenInference", "AI SDK"],
)
def test_a_spans_prompt_is_counted_as_the_request_would_be(take, attributes):
    take([line(span(1, attributes | {"session.id": "run-7", "labels.team": "support"}))])
    counted = pg.count(SENT, "gpt-4o").components
    assert stored("system_tokens, tools_tokens, history_tokens, input_tokens, run, labels") == [
        (counted["system"], counted["tools"], counted["history"], 1000, "run-7", {"team": "support"})
    ]


def sibling(number, scope, attributes=GPT, start=0, parent=9):
    times = {key: str((1788264000 + start + more) * 10**9) for key, more in (("start", 0), ("end", 2))}
    own = span(number, attributes, parent) | {f"{key}TimeUnixNano": time for key, time in times.items()}
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": scope}, "spans": [own]}]}]}


def answered(number):
    return GPT | {"gen_ai.response.id": f"chatcmpl-{number:024}"}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("spans", "calls"),
    [
        ([sibling(1, "a"), sibling(2, "b", start=1)], 1),
        ([sibling(1, "a"), sibling(2, "b", answered(1)), sibling(3, "c")], 1),
        ([sibling(1, "a"), sibling(2, "b"), sibling(3, "c", parent=2)], 1),
        ([sibling(1, "a"), sibling(2, "b"), sibling(3, "a"), sibling(4, "b")], 2),
        ([sibling(1, "a"), sibling(2, "b"), sibling(3, "b")], 2),
        ([sibling(1, "a"), sibling(2, "a")], 2),
        ([sibling(1, "a"), sibling(2, "b", start=2)], 2),
        ([sibling(1, "a"), sibling(2, "b", parent=8)], 2),
        ([sibling(1, "a"), sibling(2, "b", CLAUDE | TOTALS)], 2),
        ([sibling(1, "a", answered(1)), sibling(2, "b", answered(2))], 2),
    ],
)
def test_two_instrumentations_side_by_side_report_one_call(spans, calls, order):
    assert len(gather(files_of(spans[::order])).exchanges) == calls


@pytest.mark.parametrize("order", [1, -1])
def test_the_sibling_with_the_cache_is_kept_by_an_import_and_by_the_collector(take, tmp_path, order):
    exports = [sibling(1, "a"), sibling(2, "b", GPT | READ)][::order]
    take(exports)
    assert stored("cost_usd") == [(approx(COMPLETION_USD),)]
    with closing(SpanMemory(tmp_path / "spans")) as memory:
        for call in (call for export in exports for call in call_spans(spans_in(export))):
            with memory.taking([(call, {"id": call.span.id})]):
                pass
        assert memory._database.execute("SELECT id FROM kept").fetchall() == [(f"{'f' * 32}-{2:016}",)]
