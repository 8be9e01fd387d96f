"""Bedrock's logs, Langfuse's exports, batch results that name no batch API, and agents' transcripts."""

import csv
import io
import json

import pytest
from pytest import approx

from tests.streaming import streams
from tests.support.exchanges import CLAUDE_REQUEST, MESSAGE_USD, REQUEST, TOO_LONG, message, stored
from tests.support.transcripts import CLAUDE_CODE, CODEX

SONNET = "anthropic.claude-sonnet-4-5-20250929-v1:0"
GEMINI_REQUEST = {"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": [{"parts": [{"text": "Hi"}]}]}


def gemini(number):
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100}
    return {"responseId": f"answer-{number:016}", "modelVersion": "gemini-2.5-flash", "usageMetadata": usage}


def invocation(number, output, region="global", **more):
    body = {name: value for name, value in CLAUDE_REQUEST.items() if name != "model"}
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": "2026-09-01T12:00:00Z",
        "requestId": f"5a1c0000-0000-4000-8000-{number:012}",
        "modelId": f"{region}.{SONNET}",
        "input": {"inputBodyJson": body, "inputTokenCount": 50},
        "output": {"outputBodyJson": output, "outputTokenCount": 120},
        **more,
    }


def test_a_bedrock_log_has_the_cache_the_region_and_the_components(take):
    labelled = {"requestMetadata": {"customer": "acme", "release": "2"}}
    report = take([invocation(1, message(1), **labelled), invocation(2, message(2), "us")])
    assert report.files[0].format == "Bedrock invocation log"
    assert stored("cost_usd, input_tokens, system_tokens > 0, customer, labels") == [
        (approx(MESSAGE_USD), 1000, True, "acme", {"release": "2"}),
        (approx(MESSAGE_USD * 1.1), 1000, True, None, None),
    ]


def test_a_bedrock_stream_a_body_kept_elsewhere_and_a_cloudwatch_event(take):
    elsewhere = invocation(2, None)
    elsewhere["input"] = {"inputBodyS3Path": "s3://logs/2.json", "inputTokenCount": 50, "cacheReadInputTokenCount": 900}
    take([invocation(1, list(streams.anthropic())), {"timestamp": 1, "message": json.dumps(elsewhere)}])
    assert stored("output_tokens, system_tokens IS NULL, cost_usd > 0") == [(40, False, True), (120, True, True)]
    assert (950,) in stored("input_tokens")


def observation(usage, **more):
    ids = {"id": "observation-00000001", "traceId": "trace-1", "type": "GENERATION", "name": "answer"}
    return {**ids, "startTime": "2026-09-01T12:00:00Z", "model": "claude-sonnet-4-5", "usageDetails": usage, **more}


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 50, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 50, "output": 120, "total": 1120},
        {"input": 50, "input_cached_tokens": 900, "input_cache_creation": 50, "output": 20, "output_reasoning": 100},
        {"input": 1000, "input_cache_read": 900, "input_cache_creation": 50, "output": 120, "total": 1120},
    ],
    ids=["Anthropic's names", "apart, with no total", "included, as the total shows"],
)
def test_langfuses_buckets_add_up_to_its_own_total(take, usage):
    take([observation(usage), observation({}, type="SPAN", id="observation-00000002")])
    assert stored("input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, feature, run") == [
        (1000, 900, 50, 120, "answer", "trace-1")
    ]


def test_a_langfuse_table_export_has_components_and_notes_a_bucket_that_is_not_known(take):
    row = observation({"input": 20, "output": 5, "holograms": 3}, input=REQUEST["messages"], userId="acme")
    table = io.StringIO()
    csv.writer(table).writerows([row, [json.dumps(it) if isinstance(it, dict | list) else it for it in row.values()]])
    assert take(table.getvalue()).files[0].format == "Langfuse export"
    [(customer, system, is_open, note)] = stored("customer, system_tokens, open_range, cost_note")
    assert (customer, system > 0, is_open, "holograms" in note) == ("acme", True, True, True)


def test_gemini_batch_results_cost_half_and_are_joined_to_their_input(take):
    results = [{"key": "a", "response": gemini(1)}, {"key": "b", "error": {"code": 400, "message": "No."}}]
    take({"out": results, "in": [{"key": key, "request": GEMINI_REQUEST} for key in "ab"]})
    assert stored("status, system_tokens, cost_usd") == [("error", 3, None), ("ok", 3, approx(0.00055 / 2))]


def test_vertex_and_bedrock_batch_results_hold_their_requests(take):
    vertex = {"status": "", "processed_time": "2026-09-01T12:00:00Z", "request": GEMINI_REQUEST, "response": gemini(1)}
    bedrock = {"recordId": "1", "modelInput": CLAUDE_REQUEST, "modelOutput": message()}
    failed = {"recordId": "2", "modelInput": CLAUDE_REQUEST, "error": {"errorCode": 400, "errorMessage": TOO_LONG}}
    take({"vertex": [vertex], "bedrock": [bedrock, failed]})
    assert stored("provider, status, batch, system_tokens > 0, cost_usd") == [
        ("aws", "error", True, True, None),
        ("aws", "ok", True, True, approx(MESSAGE_USD / 2, rel=0.11)),
        ("google", "ok", True, True, approx(0.00055 / 2)),
    ]


def test_a_claude_code_transcript_gives_one_row_a_call_and_no_made_up_shares(take):
    report = take(CLAUDE_CODE)
    assert (report.files[0].format, report.added, report.bad) == ("Claude Code transcript", 2, 0)
    assert stored("output_tokens, input_tokens, run, tools_tokens") == [
        (50, 20_003, "chat-1", None),
        (80, 20_003, "chat-1", None),
    ]
    assert take(CLAUDE_CODE).added == 0


def test_a_codex_transcript_gives_each_calls_own_usage(take):
    take(CODEX)
    assert stored("input_tokens, output_tokens, model, run") == [
        (4000, 40, "gpt-5.2-codex", "thread-1"),
        (5000, 50, "gpt-5.2-codex", "thread-1"),
    ]
    assert take(CODEX).added == 0
