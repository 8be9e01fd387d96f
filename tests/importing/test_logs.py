"""Exchange logs, providers' responses and batch results."""

import json
from datetime import datetime

import anthropic
import openai
import pytest
from anthropic.types.messages import MessageBatchIndividualResponse
from pytest import approx

import promptgauge as pg
from tests.support.exchanges import (
    CLAUDE_REQUEST,
    COMPLETION_USD,
    MESSAGE_USD,
    REQUEST,
    TOO_LONG,
    completion,
    message,
    stored,
)
from tests.support.loopback import Reply, loopback


def test_an_exchange_log_gives_the_row_that_recording_does(take, tmp_path):
    labels = {"feature": "chat", "customer": "acme", "document": "lease.pdf", "app_estimate": 9, "time": "2026-09-02"}
    report = take([{"request": REQUEST, "response": completion(), **labels}])
    (log := pg.UsageLog(tmp_path / "recorded")).record(REQUEST, completion(), **labels)
    assert report.files[0].format == "exchange log"
    columns = "COLUMNS(* EXCLUDE (import_id, stored_at))"
    assert stored(columns) == stored(columns, log.home)


def test_exchanges_with_usage_an_error_or_an_unknown_model(take):
    usage = {"prompt_tokens": 20, "completion_tokens": 5}
    report = take(
        [
            {"id": "a", "request": REQUEST, "usage": usage},
            {"id": "b", "request": json.dumps(REQUEST), "error": TOO_LONG},
            {"id": "c", "request": REQUEST | {"model": "mystery"}, "usage": usage},
            {"id": "d", "request": REQUEST | {"model": "hf:someone/model"}, "usage": usage},
        ]
    )
    assert stored("id, input_tokens, system_tokens, error_kind") == [
        ("a", 20, 3, None),
        ("b", None, 3, "context"),
        ("c", 20, None, None),
        ("d", 20, None, None),
    ]
    assert report.summary == "Added 4 rows; 2 with no known price."
    assert "2 requests kept with usage but no components: the model is unknown" in report.files[0].notes[0]


def test_a_model_added_later_is_counted_by_importing_again(take, home):
    log = [{"request": REQUEST | {"model": "in-house"}, "usage": {"prompt_tokens": 20}}]
    take(log)
    (home / "models.toml").write_text('[models.in-house]\nlike = "gpt-4o"\n')
    assert take(log).updated == 1
    assert stored("system_tokens") == [(3,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "write",
    [
        lambda records: records,
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
        lambda records: json.dumps({"object": "list", "data": records}),
        lambda records: "\r\n\r\n".join(map(json.dumps, records)).encode("utf-16"),
    ],
    ids=["lines", "list", "indented list", "indented objects", "page", "windows"],
)
def test_responses_of_four_providers_in_any_layout(take, write):
    gemini = {"modelVersion": "gemini-2.5-flash", "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 2}}
    bedrock = {"stopReason": "end_turn", "usage": {"inputTokens": 8, "outputTokens": 3}}
    report = take(write([completion(), message(), gemini, bedrock]))
    assert report.files[0].format == "provider responses"
    assert stored("input_tokens, output_tokens, cost_usd") == [
        (7, 2, approx((7 * 0.3 + 2 * 2.5) / 1e6)),
        (8, 3, None),
        (1000, 120, approx(MESSAGE_USD)),
        (1000, 120, approx(COMPLETION_USD)),
    ]


def test_a_stream_logged_three_times_is_one_request(take):
    take([message(output_tokens=output) for output in (2, 2, 80)])
    assert stored("output_tokens") == [(80,)]


def openai_result(custom_id, body, status=200):
    response = {"status_code": status, "request_id": f"req_{custom_id}", "body": body}
    return {"id": f"batch_req_{custom_id:0>20}", "custom_id": custom_id, "response": response, "error": None}


def openai_input(custom_id, system="Be brief."):
    body = REQUEST | {"messages": [{"role": "system", "content": system}]}
    return {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}


def test_openai_batch_results_cost_half_and_are_joined_to_their_input(take):
    answer = openai.types.chat.ChatCompletion.model_validate(completion()).to_dict()
    expired = {"code": "batch_expired", "message": "This request could not be executed in time."}
    report = take(
        {
            "output": [openai_result("b", answer)],
            "errors": [
                openai_result("a", {"error": {"message": TOO_LONG}}, 400),
                {"id": "batch_req_3", "custom_id": "c", "response": None, "error": expired},
            ],
            "input": [openai_input("a", "A"), openai_input("b", "A B"), openai_input("c", "A B C")],
        }
    )
    assert [file.format for file in report.files] == ["OpenAI batch results", "OpenAI batch results", "batch input"]
    assert stored("system_tokens, error_kind, batch, cost_usd") == [
        (1, "context", True, None),
        (2, None, True, approx(COMPLETION_USD / 2)),
        (3, "other", True, None),
    ]


def test_two_batches_with_the_same_custom_ids_are_paired_by_name(take):
    take(
        {
            "may-output.jsonl": [openai_result("a", completion(1, prompt_tokens=901))],
            "june-output.jsonl": [openai_result("a", completion(2, prompt_tokens=902))],
            "unnamed.jsonl": [openai_result("a", completion(3, prompt_tokens=903))],
            "june-input.jsonl": [openai_input("a", "A B")],
            "may-input.jsonl": [openai_input("a", "A")],
        }
    )
    assert stored("input_tokens, system_tokens") == [(901, 1), (902, 2), (903, None)]


def test_a_batchs_input_alone_is_refused_and_completes_its_results_later(take):
    files = {"output": [openai_result("a", completion())], "input": [openai_input("a")]}
    assert "together with its results" in take(files["input"]).files[0].error
    assert "together with its own input" in take(files["output"]).files[0].notes[0]
    assert take(files).updated == 1
    assert stored("system_tokens") == [(3,)]


@pytest.mark.parametrize("saved_by", ["to_json", "model_dump_json"])
def test_anthropic_batch_results_as_the_sdk_sends_and_saves_them(take, saved_by):
    requests = [{"custom_id": name, "params": CLAUDE_REQUEST} for name in "abcd"]
    with loopback(lambda call: Reply({"id": "msgbatch_1"})) as server:
        anthropic.Anthropic(base_url=server.url, api_key="test").messages.batches.create(requests=requests)
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": TOO_LONG}}
    outcomes = [
        {"type": "succeeded", "message": message(service_tier="batch")},
        {"type": "errored", "error": error},
        {"type": "canceled"},
        {"type": "expired"},
    ]
    results = [MessageBatchIndividualResponse(custom_id=n, result=r) for n, r in zip("abcd", outcomes, strict=True)]
    saved = "\n".join(getattr(result, saved_by)() for result in results)
    report = take({"results": saved, "sent": json.dumps(server.calls[0].body)})
    assert report.files[0].format == "Anthropic batch results"
    assert stored("stop_reason, error_kind, cost_usd") == [
        ("canceled", "other", None),
        ("end_turn", None, approx(MESSAGE_USD / 2)),
        ("errored", "context", None),
        ("expired", "other", None),
    ]
    assert set(stored("time, system_tokens")) == {(None, pg.count(CLAUDE_REQUEST).components["system"])}


def test_a_custom_id_alone_does_not_make_a_batch(take):
    row = {"custom_id": "a", "error": None, "time": "2026-09-01", "model": "gpt-4o", "input_tokens": 5}
    take({"table": [row], "log": [{"custom_id": "a", "response": completion()}]})
    assert stored("time, input_tokens, coalesce(batch, false)") == [
        (datetime(2026, 9, 1), 5, False),
        (datetime(2026, 9, 1, 12), 1000, False),
    ]
