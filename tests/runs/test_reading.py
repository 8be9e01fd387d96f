import json

import pytest

import promptgauge as pg
from promptgauge.runs.example import example_log
from tests.support import transcripts
from tests.support.agents import MARK, log, loop, step, words
from tests.support.transcripts import jsonl


def usage(uncached=3, read=0, written=0, output=100):
    cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return {"input_tokens": uncached, "output_tokens": output, **cache}


def test_each_call_is_counted_as_it_would_be_alone():
    exchanges = example_log()[:24]
    [run] = pg.read_runs(exchanges)
    counted = [pg.count(exchange["request"]) for exchange in exchanges]
    assert [call.counted_tokens for call in run.calls] == [each.total for each in counted]
    assert [call.components for call in run.calls] == [each.components for each in counted]
    assert set(run.calls[-1].history) == {"user", "assistant", "tool_call", "tool_result"}


def test_a_path_text_bytes_and_a_list_give_the_same(tmp_path):
    exchanges = log([loop(0), loop(1)])
    file = tmp_path / "run.jsonl"
    file.write_text(jsonl(exchanges), encoding="utf-16")
    sources = (exchanges, file, str(file), tmp_path, [file], jsonl(exchanges), file.read_bytes())
    listed = [[call.to_dict() for call in pg.read_runs(source)[0].calls] for source in sources]
    assert all(each == listed[0] for each in listed)


def test_reported_usage_gives_the_cost_and_the_rest_is_unseen():
    [exchange] = log([loop(1)], usage=usage(1000, read=20_000, written=4000, output=500))
    [call] = pg.read_runs([exchange])[0].calls
    assert call.cost_usd == pytest.approx((1000 * 3 + 20_000 * 0.3 + 4000 * 3.75 + 500 * 15) / 1e6)
    assert call.components == pg.count(loop(1)).components
    assert call.unseen_tokens == 25_000 - call.counted_tokens
    assert (call.expected_cache_read_tokens, call.expected_cache_write_tokens) == (0, call.counted_tokens)


def test_without_usage_nothing_is_given_as_reported():
    [run] = pg.read_runs(log([loop(0), loop(1)]))
    first = run.calls[0]
    assert (first.input_tokens, first.output_tokens, first.cache_read_tokens, first.unseen_tokens) == (None,) * 4
    written = first.expected_cache_write_tokens
    assert first.cost_usd == pytest.approx((written * 3.75 + 3 * 3 + first.answer_tokens * 15) / 1e6)
    assert "cost about" in run.summary


def lengths(requests, **fields):
    return [len(run.calls) for run in pg.read_runs(log(requests, **fields))]


def test_calls_are_grouped_by_label_or_else_by_what_they_share():
    one, other = ([loop(steps, question=question) for steps in range(3)] for question in ("Fix a.", "Fix b."))
    interleaved = [request for pair in zip(one, other, strict=True) for request in pair]
    assert lengths(interleaved) == [3, 3]
    assert lengths(interleaved, run="both") == [6]
    assert lengths(one + one[:2]) == [3, 2]  # the same task, started again
    assert lengths([loop(steps, system=f"It is {steps}:00.") for steps in range(3)]) == [3]
    assert lengths([loop(question="a"), loop(question="b"), loop(question="c", system="Another program.")]) == [2, 1]
    cut_at_the_front = loop(4, question="Go on.")
    del cut_at_the_front["messages"][1:3]
    assert lengths([loop(2), loop(3), cut_at_the_front]) == [3]


@pytest.mark.parametrize(("first", "second"), [(2, 4), (4, 2), (3, 3)])
@pytest.mark.parametrize("context", [[], [{"role": "user", "content": "The folder is /shop."}]])
def test_one_task_on_two_days_is_two_runs(first, second, context):
    requests = [loop(steps) for calls in (first, second) for steps in range(calls)]
    for request in requests:
        request["messages"][:0] = context
    assert lengths(requests) == [first, second]


def test_conversations_that_all_open_alike_stay_apart():
    def chat(number, turns):
        texts = ["Hi", "Hello!", f"Question {number}", f"Answer {number}", "Thanks"][:turns]
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
        return {"model": "gpt-4o", "messages": messages}

    assert lengths([chat(number, turns) for number in range(4) for turns in (1, 3, 5)]) == [3] * 4
    assert lengths([chat(number, turns) for turns in (1, 3, 5) for number in range(4)]) == [3] * 4


def test_a_transcripts_calls_share_one_list_and_are_counted_as_they_would_be_alone():
    lines = [transcripts.user(1, None, "Read them.")]
    for number, model in enumerate(["claude-sonnet-4-5"] * 3 + ["claude-opus-5"] * 2):
        use = transcripts.tool_use(f"t{number}", f"file{number}")
        lines.append(transcripts.answer(2 * number + 2, 2 * number + 1, number, use, model=model))
        lines.append(transcripts.result(2 * number + 3, 2 * number + 2, f"t{number}", words(50)))
    [run] = pg.read_runs(lines)
    assert [call.counted_tokens for call in run.calls] == [pg.count(run.body_of(call)).total for call in run.calls]
    assert all(
        call.exchange.request.messages.whole is run.calls[-1].exchange.request.messages for call in run.calls[:-1]
    )


def test_runs_share_one_cache():
    requests = [loop(steps, question=question) for question in "ab" for steps in (0, 1)]
    assert pg.read_runs(log(requests))[1].calls[0].expected_cache_read_tokens > 1500


def test_a_last_request_holds_the_calls_before_it(tmp_path):
    file = tmp_path / "request.json"
    file.write_text(json.dumps(loop(3)))
    [logged] = pg.read_runs(log([loop(steps) for steps in range(4)]))
    for source in (loop(3), json.dumps(loop(3)), file, str(file), {"request.json": file.read_bytes()}):
        [run] = pg.read_runs(source)
        assert [(call.tokens, call.expected) for call in run.calls] == [(c.tokens, c.expected) for c in logged.calls]
    assert [pg.count(run.body_of(call)).total for call in run.calls] == [call.tokens for call in run.calls]
    assert len(pg.read_runs(loop(3)["messages"], "gpt-4o")[0].calls) == 4


def test_transcripts_show_what_they_hide_as_unseen():
    for lines, totals in ((transcripts.CLAUDE_CODE, [20_003, 20_003]), (transcripts.CODEX, [4000, 5000])):
        [run] = pg.read_runs(jsonl(lines))
        assert [call.counted_tokens + call.unseen_tokens for call in run.calls] == totals
        assert all(call.counted_tokens < 300 for call in run.calls)
        assert any("leaves out part" in note for note in run.notes)


def test_a_broken_line_is_named_and_a_failed_call_costs_nothing():
    first, rejected, second = log([loop(0), loop(1), loop(1)])
    runs = pg.read_runs(jsonl([first]) + '{"request": {"mess\n' + jsonl([rejected | {"error": "Overloaded"}, second]))
    assert runs.problems[0].startswith("Line 2:")
    assert [call.cost_usd is None for call in runs[0].calls] == [False, True, False]
    assert runs[0].calls[2].expected.written > 0


def test_an_unknown_model_keeps_its_usage_and_can_be_named():
    exchanges = log([loop(model="our-deployment")], usage=usage(5000))
    runs = pg.read_runs(exchanges)
    assert (runs[0].calls[0].counted_tokens, runs[0].cost_usd) == (None, None)
    assert "our-deployment" in runs.problems[0]
    assert runs[0].summary == "1 call with no known price reached 5,000 tokens."
    assert pg.read_runs(exchanges, "claude-sonnet-4-5")[0].cost_usd == pytest.approx(0.0165)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("no/such.jsonl", "cannot be read"),
        ("~nobody-here/a.jsonl", "no such user"),
        ("Dear\nSir", "not a log"),
        ("", "empty|not a log"),
        (b"\x00\xff", "."),
    ],
)
def test_what_is_no_run_is_refused(source, message):
    with pytest.raises(pg.InputError, match=message):
        pg.read_runs(source)


def test_a_compaction_is_marked():
    compacted = loop(mark=MARK, question=f"A summary: {words(200)}")
    [run] = pg.read_runs(
        log([loop(7), loop(8), compacted, {**compacted, "messages": compacted["messages"] + step(9)}], run="a")
    )
    assert [call.follows_compaction for call in run.calls] == [False, False, True, False]
    assert "compacted" in run.calls[2].miss.explanation


def test_a_har_file():
    def entry(exchange):
        answer = {"type": "message", "id": exchange["time"], "usage": usage(3000)}
        sent = {"method": "POST", "url": "https://api.anthropic.com/v1/messages"}
        return {
            "startedDateTime": exchange["time"],
            "request": {**sent, "postData": {"text": json.dumps(exchange["request"])}},
            "response": {"status": 200, "content": {"text": json.dumps(answer)}},
        }

    [run] = pg.read_runs(
        json.dumps({"log": {"version": "1.2", "entries": list(map(entry, log([loop(0), loop(1)], 400)))}})
    )
    assert [(call.counted_tokens, call.cache_miss) for call in run.calls] == [
        (pg.count(loop(0)).total, None),
        (pg.count(loop(1)).total, "expired"),
    ]


def test_spans_with_content():
    def span(number, texts):
        roles = ("user", "assistant", "user")
        messages = [
            {"role": role, "parts": [{"type": "text", "content": text}]}
            for role, text in zip(roles, texts, strict=False)
        ]
        values = {"operation.name": "chat", "request.model": "gpt-4o", "input.messages": json.dumps(messages)}
        attributes = [{"key": f"gen_ai.{key}", "value": {"stringValue": value}} for key, value in values.items()]
        attributes.append({"key": "gen_ai.usage.input_tokens", "value": {"intValue": "100"}})
        ids = {
            "traceId": "a" * 32,
            "spanId": f"{number:016}",
            "startTimeUnixNano": str((1_788_000_000 + number) * 10**9),
        }
        return {**ids, "name": "chat", "attributes": attributes}

    spans = [span(1, ["Hello"]), span(2, ["Hello", "Hi", "Goodbye"])]
    [run] = pg.read_runs(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    assert [call.history for call in run.calls] == [{"user": 1}, {"user": 3, "assistant": 1}]
    assert [call.counted_tokens + call.unseen_tokens for call in run.calls] == [100, 100]
