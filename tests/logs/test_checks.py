"""No reader is wrong in silence."""

import json
from base64 import b64encode

import pyarrow as pa
import pytest
from pytest import approx

from promptgauge.apis.responses.reading import read_response
from promptgauge.catalog import prices
from promptgauge.logs.gathering import files_of, gather
from tests.support.agent_logs import CALLS, LOGS, MODEL, SUMS, USD, each, langfuse, langsmith, response
from tests.support.transcripts import jsonl


def read(records):
    """Give a log's cost, and all that is said about it."""
    log = gather(files_of(jsonl(records).encode()))
    costs = [prices.price(call.response, call.model, requests=call.requests) for call in log.exchanges]
    said = [*log.problems, *map(str, log.notices), *["not a log"] * len(log.others)]
    return float(sum(cost.usd for cost in costs if cost)), said


def usage_fields(value):
    """Yield the place of each count, and of each object of counts."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        inner = value[key]
        figures = inner.values() if isinstance(inner, dict) else [inner]
        if isinstance(key, str) and any(type(figure) is int and 0 < figure < 10**6 for figure in figures):
            yield (key,)
        yield from ((key, *rest) for rest in usage_fields(inner))


CHANGES = {
    "renamed": lambda key, value: {f"{key}_v2": value},
    "given a new name": lambda key, value: {"other_tokens": value},
    "moved down": lambda key, value: {"details": {key: value}},
    "split": lambda key, value: {key: {"value": value}},
}


@pytest.mark.parametrize("name", LOGS)
def test_a_changed_usage_field_gives_the_right_cost_a_note_or_a_refusal(name):
    records, usd = LOGS[name]
    assert read(records) == (approx(usd), [])
    silent = []
    for *path, key in usage_fields(records):
        for how, change in CHANGES.items():
            holder = changed = json.loads(json.dumps(records))
            for step in path:
                holder = holder[step]
            holder.update(change(key, holder.pop(key)))
            cost, said = read(changed)
            if cost != approx(usd) and not said:
                silent.append((*path, key, how))
    assert silent == []


def test_unknown_json_is_refused_unless_every_count_finds_a_column():
    [_, said] = read([{"model": MODEL, "tokens": {"input": 5, "output": 9, "kv": {"hits": 700}}, "max_tokens": 99}])
    assert "what these fields count: tokens.kv.hits." in said[0]


def test_a_sheet_with_a_count_that_has_no_column_gets_a_note():
    log = gather(files_of(b"model,input tokens,output tokens,vision tokens\no3,5,9,0\no3,5,9,70\n"))
    assert [call.response.unread for call in log.exchanges] == [(), ("vision tokens",)]
    assert "In 1 call" in log.notices[-1].text


@pytest.mark.parametrize(
    ("model", "usage", "expected"),
    [
        ("o3", {"prompt_tokens": 900, "cached_tokens": 100, "total_tokens": 1050}, (1000, 50, False)),
        ("o3", {"prompt_tokens": 900, "reasoning_tokens": 30, "total_tokens": 980}, (900, 80, False)),
        ("o3", {"prompt_tokens": 900, "reasoning_tokens": 70}, (900, 120, False)),
        ("o3", {"prompt_tokens": 900, "total_tokens": 980}, (900, 50, True)),
        ("gemini-2.5-flash", {"prompt_tokens": 900, "total_tokens": 980}, (900, 80, False)),
        (MODEL, {"input_tokens": 900, "cache_read_input_tokens": 800, "total_tokens": 950}, (900, 50, False)),
        (MODEL, {"input_tokens": 9, "cache_read_input_tokens": 800, "total_tokens": 59}, (809, 50, False)),
    ],
)
def test_a_stated_total_shows_what_was_apart(model, usage, expected):
    output = "completion_tokens" if "prompt_tokens" in usage else "output_tokens"
    found = read_response({"model": model, "usage": usage | {output: 50}})
    assert (found.usage.input_tokens, found.usage.output_tokens, bool(found.unread)) == expected


def test_a_tables_total_shows_that_its_input_leaves_out_the_cache():
    log = gather(files_of(b"day,model,input,cached,output,Total tokens\n2026-09-01,o3,900,100,50,1050\n"))
    assert (log.exchanges[0].response.usage.input_tokens, log.notices) == (1000, [])


@pytest.mark.parametrize(("factor", "notes"), [(1.04, 0), (0.5, 1), (1.06, 1)])
def test_a_stated_cost_that_is_far_from_ours_is_pointed_out(factor, notes):
    [record] = langfuse(1, *SUMS)
    cost, said = read([record | {"totalCost": USD * factor}])
    assert (cost, len(said)) == (approx(USD), notes)


def test_a_chain_keeps_the_usage_of_the_calls_that_the_file_lacks():
    assert read([*langsmith(0, *SUMS, kind="chain"), *langsmith(1, *CALLS[0])]) == (approx(USD), [])


def test_a_parent_that_is_no_sum_is_a_call():
    first, second = each(response)
    assert read([first, second | {"parent_id": first["id"]}]) == (approx(USD), [])


@pytest.mark.parametrize(
    "write",
    [
        lambda counts: {"type": "chat", "session_id": "s", **counts},
        lambda counts: {"type": "call", "timestamp": "2026-09-01", "payload": counts},
    ],
)
def test_a_record_that_only_resembles_a_transcripts_is_a_tables(write):
    assert read([write({"model": MODEL, "tokens_in": 1000, "tokens_out": 100})])[0] == approx(0.0045)


def test_usage_beside_its_request_is_settled_by_the_requests_model():
    usage = {"prompt_tokens": 30, "completion_tokens": 10, "total_tokens": 100}
    [call] = gather(files_of([{"request": {"model": "gemini-2.5-pro"}, "usage": usage}])).exchanges
    assert (call.response.usage.output_tokens, call.response.unread) == (70, ())


def test_a_parent_that_may_be_a_sum_is_pointed_out():
    assert "counted twice" in read([*langfuse(0, *SUMS), *langfuse(1, *CALLS[0])])[1][0]


def test_a_har_files_call_is_known_by_its_usage_at_any_address():
    assert read(json.loads(json.dumps(LOGS["HAR"][0]).replace("v1/messages", "ask"))) == (approx(USD), [])


def test_a_damaged_file_among_others_is_named():
    log = gather(files_of({"a": jsonl(each(response)).encode(), "b": b"\x1f\x8b broken"}))
    assert (len(log.exchanges), log.problems[0][:32]) == (2, "b: The file cannot be read to it")


@pytest.mark.parametrize(
    ("header", "codec"), [("br", "brotli"), ("zstd", "zstd"), ("gzip", "gzip"), ("br", None), ("gzip", None)]
)
def test_a_har_files_body_is_read_whether_or_not_its_recorder_unpacked_it(header, codec):
    body = json.dumps(response(1, *SUMS)[0]).encode()
    content = {"encoding": "base64", "text": b64encode(pa.compress(body, codec) if codec else body).decode()}
    received = {"headers": [{"name": "Content-Encoding", "value": header}], "content": content}
    entry = {"request": {"method": "POST", "url": "https://llm.example/v1/messages"}, "response": received}
    assert read([{"log": {"entries": [entry]}}]) == (approx(USD), [])


def test_a_har_files_damaged_gzip_is_a_bad_row():
    content = {"encoding": "base64", "text": b64encode(b"\x1f\x8b" + b"\xff" * 40).decode()}
    entry = {"request": {"method": "POST", "url": "https://llm.example/v1/messages"}, "response": {"content": content}}
    assert read([{"log": {"entries": [entry]}}])[1] == ["Line 1: Entry 1: Its address or its body cannot be read."]
