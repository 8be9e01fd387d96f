"""Spans and events in the shapes that real emitters write, each for a call with a known bill."""

import json
from base64 import b64encode

import pytest

from promptgauge.logs.gathering import files_of, gather
from tests.support.agent_logs import MODEL, claude_code_usage, flat_span, gen_ai_usage, otlp

BILL = (3000, 2000, 500, 200)  # uncached input, cache reads, cache writes, output
ANTHROPIC = {"input_tokens": 3000, "cache_read_input_tokens": 2000, "cache_creation_input_tokens": 500}


def usage(model=MODEL, **counts):
    return {"gen_ai.request.model": model} | {f"gen_ai.usage.{name}_tokens": it for name, it in counts.items()}


def read(*records):
    return gather(files_of({str(number): json.dumps(record).encode() for number, record in enumerate(records)}))


def totals(log):
    return [(call.response.usage.input_tokens, call.response.usage.output_tokens) for call in log.exchanges]


BEDROCK = {"gen_ai.system": "aws.bedrock", **usage(input=3000, output=200, cache_read=2000, cache_creation=500)}
METADATA = json.dumps({"anthropic": {"usage": ANTHROPIC | {"output_tokens": 200}}})
COMPACTION = {"anthropic.usage.compaction.input_tokens": 90_000, "anthropic.usage.compaction.output_tokens": 1000}
EMITTERS = {
    "OpenLLMetry, Gemini": (usage("gemini-2.5-flash", input=5500, output=200, total=7000), (5500, 1500)),
    "OpenLLMetry, Bedrock": (BEDROCK | usage(total=3200), (5500, 200)),
    "botocore": (BEDROCK | {"otel.scope.name": "opentelemetry.instrumentation.botocore.bedrock-runtime"}, (5500, 200)),
    "Bedrock by the conventions": (BEDROCK | {"otel.scope.name": "pydantic-ai"}, (3000, 200)),
    "reasoning apart": (usage(input=5500, output=200, reasoning=900), (5500, 1100)),
    "Anthropic's SDK": (gen_ai_usage(*BILL) | COMPACTION, (95_500, 1200)),
    "AI SDK 5": (usage(input=3000, output=200) | {"ai.response.providerMetadata": METADATA}, (5500, 200)),
    "AI SDK, embedding": ({"ai.model.id": "text-embedding-3-small", "ai.usage.tokens": 70}, (70, None)),
    "Claude Code": (claude_code_usage(*BILL), (5500, 200)),
    "an answer that looks like usage": (
        gen_ai_usage(*BILL) | {"output.value": json.dumps({"usage": ANTHROPIC})},
        (5500, 200),
    ),
}


@pytest.mark.parametrize(("attributes", "expected"), EMITTERS.values(), ids=EMITTERS)
def test_an_emitters_call_has_all_of_its_usage(attributes, expected):
    log = read(otlp("Spans", 1, attributes))
    assert (totals(log), log.notices) == ([expected], [])


@pytest.mark.parametrize(
    ("attributes", "provider", "tier"),
    [
        ({"gen_ai.system": "groq.chat"}, "groq", None),
        ({"gen_ai.system": "openai", "server.address": "api.groq.com"}, "groq", None),
        ({"llm.invocation_parameters": '{"service_tier": "flex"}'}, None, "flex"),
        ({"openai.request.service_tier": "priority", "openai.response.service_tier": "default"}, None, "default"),
        ({"speed": "fast"}, None, "fast"),
    ],
)
def test_the_seller_and_the_tier_are_read(attributes, provider, tier):
    [call] = read(otlp("Spans", 1, usage(input=5, output=2) | attributes)).exchanges
    assert (call.provider, call.response.service_tier) == (provider, tier)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        (gen_ai_usage(*BILL) | usage(vision=77), "gen_ai.usage.vision_tokens"),
        ({"acme.tokens.sent": "77"}, "acme.tokens.sent"),
        (gen_ai_usage(*BILL) | {"anthropic.request.id": "req_1"}, "fast mode"),
    ],
)
def test_what_is_not_read_or_not_there_gets_a_note(attributes, words):
    [notice] = read(otlp("Spans", 1, attributes)).notices
    assert words in notice.text


def test_a_span_and_an_event_in_two_files_are_one_call():
    span = otlp("Spans", 1, gen_ai_usage(*BILL) | {"gen_ai.response.id": "msg_" + "1" * 20})
    [call] = read(otlp("Logs", 9, claude_code_usage(*BILL) | {"request_id": "req_" + "2" * 20}), span).exchanges
    assert call.id == "msg_" + "1" * 20


def test_an_event_that_has_the_cache_and_the_thinking_goes_before_a_span_without():
    counts = {"input": 900, "output": 30, "cached_content": 0, "thoughts": 20, "total": 950}
    event = {"model": "gemini-2.5-pro"} | {f"{name}_token_count": count for name, count in counts.items()}
    span = otlp("Spans", 1, usage("gemini-2.5-pro", input=900, output=30))
    assert totals(read(span, otlp("Logs", 1, event, traceId="", spanId=""))) == [(900, 50)]


def test_a_spans_events_hold_its_usage_and_its_prompt():
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": "Hi"}},
        {"attributes": usage(input=9, output=2)},
    ]
    log = read(otlp("Spans", 1, {"customer": "acme"}, events=events))
    assert (totals(log), log.exchanges[0].labels) == ([(9, 2)], {"customer": "acme"})
    assert log.exchanges[0].body == {"messages": [{"role": "user", "content": "Hi"}]}


CALL = gen_ai_usage(*BILL)
IN_BASE64 = {"traceId": b64encode(b"\xaa" * 16).decode(), "spanId": b64encode(b"\0" * 7 + b"\1").decode()}
TEMPO = otlp("Spans", 1, CALL, **IN_BASE64)["resourceSpans"]
TAGS = [{"key": key, "value": value} for key, value in CALL.items()]
WRAPPERS = {
    "Tempo": {"batches": [{"resource": {}, **TEMPO[0]}]},
    "Tempo's second API": {"trace": {"resourceSpans": TEMPO}},
    "Jaeger": {"data": [{"traceID": "a" * 32, "spans": [{"traceID": "a" * 32, "spanID": f"{1:016}", "tags": TAGS}]}]},
    "CloudWatch": {"events": [{"eventId": "1", "message": json.dumps(flat_span(1, CALL)[0])}]},
    "CloudWatch with OTLP": {"events": [{"eventId": "1", "message": json.dumps({"resourceSpans": TEMPO})}]},
}


@pytest.mark.parametrize("record", WRAPPERS.values(), ids=WRAPPERS)
def test_a_backends_download_gives_the_same_call(record):
    log = read(record)
    assert (totals(log), log.exchanges[0].id) == ([(5500, 200)], f"{'a' * 32}-{1:016}")
