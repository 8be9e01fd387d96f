"""Logs in shapes that no reader was written for give the right cost, a note or a refusal."""

import json

import pytest
from pytest import approx

from tests.importing.conftest import take  # noqa: F401
from tests.logs.test_checks import read
from tests.support.agent_logs import MODEL, USD, anthropic, each
from tests.support.exchanges import stored

TIME = {"time": "2026-09-01T10:00:00Z"}
GPT = TIME | {"model": "gpt-4o", "input_tokens": 2000, "output_tokens": 200}
GPT_USD, CACHED_USD = 0.007, 0.007 - 1000 * 1.25 / 1e6
CLAUDE = GPT | {"model": MODEL}
RESPONSE = {"object": "response", "model": "gpt-4o", "usage": {"input_tokens": 2000, "output_tokens": 200}}
THINKER = TIME | {"model": "gemini-2.5-flash", "input_tokens": 2000}
THINKER_USD = (2000 * 0.3 + 1100 * 2.5) / 1e6


@pytest.mark.parametrize(
    ("own", "parent", "written"),
    [
        ("id", "parent", str),
        ("uuid", "parent_uuid", str),
        ("context.span_id", "parent_id", str),
        ("trace.span_id", "trace.parent_id", str),
        ("span_id", "span_parents", lambda name: [name]),
    ],
)
def test_a_parent_is_found_under_any_usual_name(own, parent, written):
    assert read([GPT | {own: "a", parent: None}, GPT | {own: "b", parent: written("a")}]) == (approx(GPT_USD), [])


@pytest.mark.parametrize(
    ("record", "usd"),
    [
        (THINKER | {"output_tokens": 200, "reasoning_tokens": 900}, THINKER_USD),
        (THINKER | {"candidates_token_count": 1000, "thinking_tokens": 100}, THINKER_USD),
        ({"tags": {"gen_ai.usage.cache_read.input_tokens": "1000"}} | GPT, CACHED_USD),
        (GPT | {"a": {"b": {"usage": {"details": {"cached_tokens": 1000}}}}}, CACHED_USD),
        (GPT | {"steps": [{"input_tokens": 500}, {"input_tokens": 1500}]}, GPT_USD),
        ({"type": "assistant.usage", "id": "b", "parentId": "a", "timestamp": TIME["time"], "data": GPT}, GPT_USD),
    ],
)
def test_a_record_has_its_cost(record, usd):
    assert read([record]) == (approx(usd), [])


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (GPT | {"details": json.dumps({"cached_tokens": 1000})}, "details.cached_tokens"),
        (GPT | {"children": [{"usage": {"input_tokens": 70}}]}, "children.usage.input_tokens"),
        (RESPONSE | {"steps": [{"usage": {"input_tokens": 70}}]}, "steps.usage.input_tokens"),
        (RESPONSE | {"cache_read_tokens": "800"}, "cache_read_tokens"),
        (RESPONSE | {"cache_read_tokens": 800.0}, "cache_read_tokens"),
        (GPT | {"audio_tokens": 2000}, "audio_tokens"),
        (GPT | {"cache_hit": True}, "marked as cached"),
        (CLAUDE | {"cache_read_tokens": 500}, "--cache apart"),
        (GPT | {"cache_read_input_tokens": 1000}, "--cache included"),
        (TIME | {"model": "gpt-4o", "requests": 90, "avg": {"input_tokens": 2000}}, "avg.input_tokens"),
    ],
)
def test_what_could_change_a_records_cost_is_named(record, words):
    assert words in " ".join(read([record])[1])


@pytest.mark.parametrize(("outputs", "notes"), [([1, 2, 3, 4, 5], 1), ([1, 2, 4, 3, 5], 0), ([1, 2, 3], 0)])
def test_figures_that_only_grow_in_a_session_may_be_running_totals(outputs, notes):
    rows = [{"input_tokens": 97 * size, "output_tokens": output} for size, output in enumerate(outputs, 20)]
    said = read([GPT | row | {"session_id": session} for row in rows for session in "ab"])[1]
    assert ["running totals" in note for note in said] == [True] * notes


def test_a_row_without_its_input_is_pointed_out():
    assert "1 call, so the cost is short" in read([GPT, GPT | {"input_tokens": None}])[1][0]


def test_the_users_word_on_the_cache_goes_before_a_heading(take):  # noqa: F811
    [file] = take([GPT | {"cache_read_input_tokens": 1000}], cache="included").files
    assert (stored("cost_usd"), file.notes) == ([(approx(CACHED_USD),)], [])


@pytest.mark.parametrize("ending", [[], [{"type": "message_stop"}]])
def test_a_stream_with_an_event_on_each_line_is_one_call(ending):
    def events(number, *usage):
        message = {"id": f"msg_{number:024}", "type": "message", "model": MODEL, "usage": anthropic(*usage[:3], 1)}
        last = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": anthropic(*usage)}
        return [{"type": "message_start", "message": message}, {"type": "ping"}, last, *ending]

    assert read(each(events)) == (approx(USD), [])
