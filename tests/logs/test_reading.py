import base64
import json

import pytest

import promptgauge as pg
from tests.streaming import streams
from tests.support.exchanges import REQUEST, TOO_LONG, completion
from tests.support.logs import read_exchanges
from tests.support.transcripts import jsonl


def conversation(turns, marked=False):
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": [{"type": "text", "text": f"{n}"}]} for n in range(turns)
    ]
    if marked:
        messages[-1]["content"][0]["cache_control"] = {"type": "ephemeral"}
    tools = [{"name": "look", "input_schema": {"type": "object"}, "cache_control": {"type": "ephemeral"}}]
    return {"model": "claude-sonnet-4-5", "messages": messages, "tools": tools if marked else []}


@pytest.mark.parametrize("marked", [False, True])
def test_requests_share_their_nodes_and_count_as_they_do_alone(marked):
    bodies = [conversation(turns, marked) for turns in (1, 3, 5)]
    requests = [call.request for call in read_exchanges(jsonl({"request": body} for body in bodies)).exchanges]
    assert requests[1].messages[1] is requests[2].messages[1]
    assert [request.body for request in requests] == bodies
    assert [pg.count(request).to_dict() for request in requests] == [pg.count(body).to_dict() for body in bodies]
    if marked:
        assert [mark.after for mark in requests[0].cache_marks] == [
            requests[2].tools[0],
            *requests[0].messages[0].blocks,
        ]


def test_a_tool_whose_keys_were_reordered_is_not_shared():
    schemas = [{"type": "object", "title": "A"}, {"title": "A", "type": "object"}]
    bodies = [conversation(1) | {"tools": [{"name": "look", "input_schema": schema}]} for schema in schemas]
    calls = read_exchanges(bodies).exchanges
    assert [list(call.request.tools[0].parameters) for call in calls] == [["type", "title"], ["title", "type"]]


@pytest.mark.parametrize(
    "source", [REQUEST, json.dumps(REQUEST, indent=2), REQUEST["messages"], "Dear\nSir", b"\0\1", []]
)
def test_a_single_request_is_no_log(source):
    log = read_exchanges(source)
    assert (log.exchanges, log.problems, len(log.others)) == ([], [], 1)


def test_an_unreadable_request_is_named_and_keeps_its_usage():
    log = read_exchanges(
        jsonl([{"request": {"model": "o3", "messages": [{"role": "wizard"}]}, "response": completion()}, [1], {"a": 1}])
    )
    assert (log.exchanges[0].response.usage.input_tokens, log.exchanges[0].model) == (1000, "o3")
    assert [problem[:6] for problem in log.problems[:2]] == ["Line 2", "Line 3"]
    assert log.problems[2].startswith("The request of call 1 cannot be read.")


@pytest.mark.parametrize(("ending", "encoding"), [("\r", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_log_as_other_systems_save_it(ending, encoding):
    line = json.dumps({"request": {"messages": [{"role": "user", "content": "Grüße"}]}}, ensure_ascii=False)
    log = read_exchanges((f"{line}{ending}" * 2).encode(encoding))
    assert ([call.body["messages"][0]["content"] for call in log.exchanges], log.problems) == (["Grüße"] * 2, [])


def test_a_character_that_was_torn_in_writing_spoils_only_its_line():
    line = json.dumps({"request": {"messages": [{"role": "user", "content": "Grüße"}]}}, ensure_ascii=False).encode()
    log = read_exchanges(line + b"\n" + line[: line.index("ü".encode()) + 1])
    assert log.exchanges[0].body["messages"][0]["content"] == "Grüße"
    assert [problem[:31] for problem in log.problems] == ["Line 2: This is not valid JSON:"]


def test_a_har_file_gives_its_calls_and_nothing_else():
    def entry(url, body, text, status=200, **content):
        sent = {"method": "POST", "url": url, "postData": {"text": json.dumps(body)}}
        received = {"status": status, "content": {"text": text, **content}}
        return {"startedDateTime": "2026-09-01T14:00:00.000+02:00", "request": sent, "response": received}

    stream = base64.b64encode(streams.raw(streams.anthropic()).encode()).decode()
    gemini = "https://llm.example/v1beta/models/gemini-2.5-flash:generateContent"
    entries = [
        entry("https://llm.example/v1/chat/completions", REQUEST, json.dumps(completion())),
        entry("https://llm.example/v1/messages?beta=true", conversation(1), stream, encoding="base64"),
        entry("https://llm.example/v1/messages/count_tokens", conversation(1), '{"input_tokens": 9}'),
        entry("https://chat.example/messages", {"to": "someone"}, "{}"),
        entry(gemini, {"contents": "Hello"}, ""),
        entry("https://llm.example/v1/messages", conversation(3), TOO_LONG, 400),
    ]
    calls = read_exchanges(json.dumps({"log": {"entries": entries}}, indent=1)).exchanges
    assert [(call.model, call.response.usage.output_tokens, call.response.error) for call in calls] == [
        ("gpt-4o", 120, None),
        ("claude-sonnet-4-5", 40, None),
        ("gemini-2.5-flash", None, None),
        ("claude-sonnet-4-5", None, TOO_LONG),
    ]
    assert calls[0].time.hour == 12
