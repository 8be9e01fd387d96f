import json
import subprocess
import sys
from datetime import datetime

import anthropic
import openai
import pytest
from pytest import approx

import promptgauge as pg
from promptgauge.core.parts import COMPONENTS
from tests.support.exchanges import (
    CLAUDE_REQUEST,
    COMPLETION_USD,
    MESSAGE_USD,
    QUESTION,
    REQUEST,
    TOO_LONG,
    completion,
    message,
    stored,
)
from tests.support.loopback import Reply, loopback

USAGE = "input_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens, reasoning_tokens"
PARTS = ", ".join(f"{name}_tokens" for name in COMPONENTS)


@pytest.fixture
def log():
    return pg.UsageLog()


def test_a_row_has_the_count_the_labels_and_the_cost_but_no_text(log, home):
    assert log.record(REQUEST, completion(), feature="chat", customer="acme", document="lease.pdf", app_estimate=9)
    written = b"".join(file.read_bytes() for file in (home / "inbox").iterdir())
    assert b"acme" in written
    assert not any(text in written for text in (b"Be brief", b"lease end", b"In May"))
    assert stored(PARTS) == [tuple(pg.count(REQUEST).components[name] for name in COMPONENTS)]
    assert stored("time, model_id, feature, customer, document, app_estimate, context_limit, cost_usd") == [
        (datetime(2026, 9, 1, 12), "gpt-4o", "chat", "acme", "lease.pdf", 9, 128_000, approx(COMPLETION_USD))
    ]


@pytest.mark.parametrize(
    ("request_", "answer", "usage", "usd"),
    [
        (REQUEST, openai.types.chat.ChatCompletion(**completion()), (1000, 900, None, None, 120, 100), COMPLETION_USD),
        (CLAUDE_REQUEST, anthropic.types.Message(**message()), (1000, 900, 50, 20, 120, None), MESSAGE_USD),
    ],
    ids=["openai", "anthropic"],
)
@pytest.mark.parametrize("form", ["object", "dict", "text", "usage"])
def test_every_form_of_a_response_gives_the_same_usage(log, request_, answer, usage, usd, form):
    log.record(
        request_, {"object": answer, "dict": answer.to_dict(), "text": answer.to_json(), "usage": answer.usage}[form]
    )
    assert stored(f"{USAGE}, status, cost_usd") == [(*usage, "ok", approx(usd))]


@pytest.mark.parametrize(
    ("response", "usage"),
    [
        (
            {
                "usage": {
                    "input_tokens": 1000,
                    "input_tokens_details": {"cached_tokens": 900, "cache_write_tokens": 50},
                    "output_tokens": 120,
                    "output_tokens_details": {"reasoning_tokens": 100},
                }
            },
            (1000, 900, 50, None, 120, 100),
        ),
        (
            {"usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 20, "thoughtsTokenCount": 100}},
            (1000, None, None, None, 120, 100),
        ),
        (
            {"usage": {"inputTokens": 50, "cacheReadInputTokens": 900, "cacheWriteInputTokens": 50, "outputTokens": 7}},
            (1000, 900, 50, None, 7, None),
        ),
        (completion(completion_tokens=20), (1000, 900, None, None, 120, 100)),
        ({"choices": []}, (None,) * 6),
    ],
    ids=["responses", "gemini", "bedrock", "reasoning counted apart", "none"],
)
def test_input_includes_the_cache_and_output_the_reasoning(log, response, usage):
    log.record(REQUEST, response)
    assert stored(USAGE) == [usage]


def test_an_sdk_reply_appended_to_the_messages_is_counted_like_its_dict(log):
    reply = openai.types.chat.ChatCompletion(**completion()).choices[0].message
    log.record(REQUEST | {"messages": [*QUESTION, reply]}, completion())
    plain = pg.count(REQUEST | {"messages": [*QUESTION, reply.to_dict()]})
    assert stored("estimated_tokens, message_count") == [(plain.total, 2)]


def test_the_sdks_error_is_logged_as_a_rejection_with_no_cost(log):
    refusal = Reply({"type": "error", "error": {"type": "invalid_request_error", "message": TOO_LONG}}, 400)
    with loopback(lambda call: refusal) as server, pytest.raises(anthropic.BadRequestError) as raised:
        anthropic.Anthropic(base_url=server.url, api_key="test").messages.create(**CLAUDE_REQUEST)
    log.record(CLAUDE_REQUEST, raised.value)
    assert stored("status, error_kind, rejected_tokens, input_tokens, cost_usd, system_tokens > 0") == [
        ("error", "context", 210_000, None, None, True)
    ]


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (TOO_LONG, "context"),
        ({"error": {"message": TOO_LONG}}, "context"),
        (json.dumps({"message": TOO_LONG}), "context"),
        ({"object": "error", "message": TOO_LONG}, "context"),
        (RuntimeError("Request too large on tokens per min (TPM): Limit 30000, Requested 41000."), "rate"),
        (TimeoutError(), "other"),
    ],
)
def test_errors_are_told_apart(log, error, kind):
    log.record(REQUEST, error)
    assert stored("status, error_kind") == [("error", kind)]


def test_a_fits_result_brings_its_limit_and_what_it_dropped(log):
    passages = [f"Clause {number} says that the rent is due each month. " * 10 for number in range(10)]
    fitted = pg.assemble("gpt-4o", passages=passages, question="When?", limit=600, max_output=100)
    log.record(fitted, completion())
    [(dropped, kept, *budget)] = stored("dropped_passages, passage_count, context_limit, max_output, estimated_tokens")
    assert dropped > 0
    assert dropped + kept == 10
    assert budget == [600, 100, fitted.breakdown.total]


def test_an_unknown_model_keeps_its_usage_with_no_components_and_no_price(log):
    log.record(REQUEST | {"model": "mystery"}, {"usage": completion()["usage"]})
    assert stored("model, input_tokens, system_tokens, cost_usd") == [("mystery", 1000, None, None)]


def test_one_id_logged_three_times_is_one_request_in_its_fullest_version(log):
    log.record(CLAUDE_REQUEST, message(output_tokens=2), feature="chat")
    assert stored("output_tokens") == [(2,)]
    for output in (80, 2):
        log.record(None, message(output_tokens=output))
    assert stored("output_tokens, feature, system_tokens > 0") == [(80, "chat", True)]


def test_equal_calls_with_no_id_are_separate_requests(log):
    for _ in range(2):
        log.record(None, {"prompt_tokens": 5})
    assert stored("input_tokens") == [(5,), (5,)]


@pytest.mark.parametrize(
    ("request_", "response", "given", "input_tokens"),
    [
        (object(), completion(), {}, 1000),
        ('{"messages": [', completion(), {}, 1000),
        (REQUEST, completion(prompt_tokens=-1), {}, None),
        (REQUEST, completion(), {"app_estimate": "many", "time": "soon", "customer": ["a"]}, 1000),
        (REQUEST, completion(), {"passages": 5}, 1000),
    ],
)
def test_bad_input_is_a_warning_and_the_rest_is_kept(log, caplog, request_, response, given, input_tokens):
    assert log.record(request_, response, feature="chat", **given)
    assert [record.name for record in caplog.records][:1] == ["promptgauge"]
    assert stored("feature, input_tokens") == [("chat", input_tokens)]


def test_a_label_with_a_lone_surrogate_or_a_line_break_is_stored(log):
    log.record(None, completion(), customer="a\n\ud83d")
    assert stored("customer") == [("a\n\ufffd",)]


def test_a_folder_that_cannot_be_made_is_a_warning_and_the_row_waits(log, home, caplog):
    home.write_text("a file is in the way")
    assert not log.record(None, completion())
    assert "cannot be written" in caplog.text
    assert not log.flush()
    home.unlink()
    assert log.flush()
    assert stored("input_tokens") == [(1000,)]


def test_recording_loads_no_database():
    code = f"import sys, promptgauge as pg; print(pg.UsageLog().record({REQUEST}, {{}}), 'duckdb' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


def test_a_response_with_no_usage_is_logged_with_a_warning(caplog):
    assert pg.UsageLog().record(REQUEST, {"choices": []})
    assert "No usage was found in this dict" in caplog.text
    assert stored("unreported, cost_usd") == [(True, None)]


def test_a_run_its_labels_and_its_tool_results_are_recorded():
    call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    turns = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": " May" * 50}]
    request = {**REQUEST, "messages": [*REQUEST["messages"], *turns]}
    pg.UsageLog().record(request, completion(), run="r1", labels={"release": 2, "feature": "chat"})
    assert stored("run, labels, feature, tool_result_tokens") == [("r1", {"release": "2"}, "chat", 51)]  # with its name
