import pytest

import promptgauge as pg
from tests.support import transcripts
from tests.support.agents import HOUR_MARK, log, loop, tool, words


def causes(exchanges):
    [run] = pg.read_runs(exchanges)
    return [call.cache_miss for call in run.calls]


def reported(exchanges, reads=None):
    """Give a log the usage that is predicted for it, but for these reads by the call's index."""
    for at, (exchange, call) in enumerate(zip(exchanges, pg.read_runs(exchanges)[0].calls, strict=True)):
        cached = call.expected.read + call.expected.written
        read = (reads or {}).get(at, call.expected.read)
        cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": cached - read}
        exchange["usage"] = {"input_tokens": call.tokens - cached, "output_tokens": 50, **cache}
    return exchanges


@pytest.mark.parametrize(
    ("second", "seconds", "cause"),
    [
        (loop(3), 10, None),
        (loop(3, model="claude-sonnet-4-6"), 10, "model"),
        (loop(3, tools=[tool("write"), tool("read")]), 10, "tools"),
        (loop(3, system="It is noon. " + words(1500)), 10, "system"),
        (loop(3, tool_choice={"type": "any"}), 10, "settings"),
        (loop(3, question="Fix another bug."), 10, "messages"),
        (loop(3), 301, "expired"),
        (loop(12), 10, "lookback"),
    ],
)
def test_each_cause_with_and_without_usage(second, seconds, cause):
    exchanges = log([loop(2), second], seconds)
    assert causes(exchanges) == [None, cause]
    assert causes(reported(exchanges)) == [None, cause]


def test_a_prefix_below_the_minimum():
    exchanges = log([loop(steps, model="claude-haiku-4-5") for steps in (0, 1)])
    assert causes(exchanges) == causes(reported(exchanges)) == [None, "too_short"]


def test_no_marks_a_long_lifetime_and_a_new_question_are_no_misses():
    assert causes(log([loop(0, mark={}), loop(1, mark={})], 900)) == [None, None]
    assert causes(log([loop(0, mark=HOUR_MARK), loop(1, mark=HOUR_MARK)], 900)) == [None, None]
    assert causes(log([loop(question=words(300, topic)) for topic in "ab"])) == [None, None]


def test_a_side_call_within_a_run_is_no_miss():
    title = loop(question="Name this chat.", system=words(1500, "title"))
    assert causes(log([loop(1), title, loop(2)], run="a")) == [None] * 3


def test_a_reported_miss_that_nothing_explains_and_its_cost():
    exchanges = reported(log([loop(2), loop(3)]), {1: 0})
    usage = exchanges[1].pop("usage")
    diagnostics = {"cache_miss_reason": {"type": "system_changed"}}
    exchanges[1]["response"] = {"type": "message", "id": "msg_1", "usage": usage, "diagnostics": diagnostics}
    [run] = pg.read_runs(exchanges)
    miss = run.calls[1].miss
    assert (miss.cause, miss.tokens) == ("unexplained", run.calls[0].cache_write_tokens)
    assert miss.cost_usd == pytest.approx(miss.tokens * (3.75 - 0.3) / 1e6)
    assert any("system_changed" in finding for finding in run.findings)


def test_a_reported_hit_overrules_a_predicted_miss():
    exchanges = log([loop(2), loop(3)], 400)
    assert causes(reported(exchanges, {1: pg.count(loop(2)).total})) == [None, None]


@pytest.mark.parametrize(("read", "seconds", "cause"), [(2176, 10, None), (0, 10, "unexplained"), (0, 900, "expired")])
def test_a_best_effort_cache(read, seconds, cause):
    exchanges = log([loop(steps, model="gpt-4o", mark={}) for steps in (2, 3)], seconds)
    for exchange, cached in zip(exchanges, (0, read), strict=True):
        tokens = pg.count(exchange["request"]).total
        exchange["usage"] = {"prompt_tokens": tokens, "prompt_tokens_details": {"cached_tokens": cached}}
    assert causes(exchanges) == [None, cause]


def test_a_transcript_that_paused():
    lines = [transcripts.user(1, None, "Hello")]
    for number, (second, read, written) in enumerate([(2, 0, 20_000), (10, 20_000, 500), (900, 0, 21_000)]):
        answer = transcripts.answer(2 * number + 2, 2 * number + 1, number, f"Answer {number}")
        answer["message"]["usage"] |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        lines[-1]["timestamp"] = answer["timestamp"] = transcripts.at(second)
        lines += [answer, transcripts.user(2 * number + 3, 2 * number + 2, "More")]
    [run] = pg.read_runs(lines)
    assert [call.cache_miss for call in run.calls] == [None, None, "expired"]
    assert run.replays.unchanged.cost_usd == pytest.approx(run.cost_usd)


def test_thinking_that_a_new_question_strips():
    first, second = loop(3), loop(3, mark={})
    for request in (first, second):
        request["messages"][1]["content"].insert(0, {"type": "thinking", "thinking": "Let me see.", "signature": "x"})
    second["messages"] += [{"role": "assistant", "content": "Done."}, *loop(question="Thanks.")["messages"]]
    [run] = pg.read_runs(log([first, second]))
    assert "Earlier thinking was left out" in run.calls[1].miss.explanation


def test_a_short_prompt_that_nobody_marked_is_no_miss():
    assert causes(log([loop(steps, model="gpt-5.6-sol", mark={}, system="Hi.") for steps in (0, 1)])) == [None, None]
