"""The records have the shape that LiteLLM 1.108 writes, less the fields that are not read."""

import csv
import io
import json
from datetime import datetime

import pytest
from pytest import approx

import promptgauge as pg
from tests.support.exchanges import CLAUDE_REQUEST, MESSAGE_USD, QUESTION, REQUEST, TOO_LONG, stored

USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 120,
    "prompt_tokens_details": {
        "cached_tokens": 900,
        "cache_creation_token_details": {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 20},
    },
    "cache_creation_input_tokens": 50,
    "cache_read_input_tokens": 900,
}
METADATA = {"usage_object": USAGE, "spend_logs_metadata": {"document": "lease.pdf"}}
SHARED = {
    "call_type": "acompletion",
    "status": "success",
    "model": "claude-sonnet-4-5",
    "custom_llm_provider": "anthropic",
    "prompt_tokens": 1000,
    "completion_tokens": 120,
}
PAYLOAD = SHARED | {
    "id": "chatcmpl-00000000000000000001",
    "startTime": 1788264000.5,
    "cache_hit": None,
    "response_cost": 0.0025,
    "metadata": METADATA,
    "request_tags": ["search"],
    "end_user": None,
    "messages": REQUEST["messages"],
    "model_parameters": {"max_tokens": 200, "user": "acme"},
    "response": {"model": "claude-sonnet-4-5-20250929", "usage": USAGE},
}
SPEND = SHARED | {
    "request_id": PAYLOAD["id"],
    "startTime": "2026-09-01 12:00:00.500000+00:00",
    "cache_hit": "None",
    "spend": 0.0025,
    "metadata": json.dumps(METADATA),
    "request_tags": '["User-Agent: curl", "feature:search"]',
    "end_user": "acme",
    "messages": "{}",
    "response": "{}",
    "proxy_server_request": "{}",
}
NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "response": {}, "metadata": {}}


def as_csv(record):
    csv.writer(text := io.StringIO()).writerows([record, record.values()])
    return text.getvalue()


@pytest.mark.parametrize("content", [[PAYLOAD], [SPEND], as_csv(SPEND)], ids=["payload", "spend log", "as CSV"])
def test_the_cache_is_not_added_twice_and_labels_are_found(take, content):
    assert take(content).files[0].format == "LiteLLM log"
    assert stored("time, feature, customer, document, input_tokens, cost_usd, logged_cost_usd") == [
        (datetime(2026, 9, 1, 12, 0, 0, 500_000), "search", "acme", "lease.pdf", 1000, approx(MESSAGE_USD), 0.0025)
    ]


def test_a_calls_payload_and_spend_log_are_one_request(take):
    take({"spend": [SPEND], "payloads": [PAYLOAD]})
    assert stored("system_tokens > 0") == [(True,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "record",
    [
        PAYLOAD,
        PAYLOAD | {"call_type": "aresponses", "messages": QUESTION, "model_parameters": {"instructions": "Be brief."}},
        SPEND | {"proxy_server_request": json.dumps(CLAUDE_REQUEST)},
    ],
    ids=["chat", "responses", "spend log"],
)
def test_a_logged_prompt_is_counted(take, record):
    take([record])
    expected = pg.count(CLAUDE_REQUEST).components
    assert stored("system_tokens, history_tokens") == [(expected["system"], expected["history"])]


@pytest.mark.parametrize(
    "change", [{"messages": [{"role": "user", "content": "redacted-by-litellm"}]}, {"call_type": "aembedding"}]
)
def test_what_is_not_the_prompt_is_not_counted(take, change):
    take([PAYLOAD | change])
    assert stored("input_tokens, history_tokens") == [(1000, None)]


@pytest.mark.parametrize(
    "record",
    [
        PAYLOAD | NO_USAGE | {"error_str": TOO_LONG},
        SPEND | NO_USAGE | {"metadata": json.dumps({"error_information": {"error_message": TOO_LONG}})},
    ],
)
def test_a_failure_is_a_rejection(take, record):
    take([record | {"status": "failure"}])
    assert stored("error_kind, input_tokens, cost_usd") == [("context", None, None)]


def test_zeros_are_unknown_and_its_own_cache_hits_are_left_out(take):
    report = take([PAYLOAD | NO_USAGE | {"response_cost": 0}, PAYLOAD | {"id": "hit", "cache_hit": True}])
    assert stored("input_tokens, unreported, cost_usd, logged_cost_usd") == [(None, True, None, None)]
    assert report.files[0].notes[-1] == "Left out 1 record that LiteLLM answered from its own cache."
