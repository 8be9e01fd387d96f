"""Run and Compare agree on every miss."""

from itertools import combinations

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge.diffing import wording
from promptgauge.diffing.misses import diff_of_miss
from tests.runs.test_summary import transcript
from tests.support.agents import HOUR_MARK, MARK, log, loop, tool, words

CHANGES = [
    {},
    {"model": "claude-sonnet-4-6"},
    {"tools": [tool("write"), tool("read")]},
    {"tools": [tool("read")]},
    {"system": "It is 12:00. " + words(1500)},
    {"tool_choice": {"type": "any"}},
    {"question": "Fix another bug."},
    {"mark": {}},
]


@pytest.mark.parametrize("mark", [MARK, HOUR_MARK])
def test_two_requests_alone_show_each_miss_that_they_cause(mark):
    seconds = [loop(2, **{"mark": mark, **one, **other}) for one, other in combinations(CHANGES, 2)]
    causes = set()
    for pair in [(loop(1, mark=mark), second) for second in [*seconds, loop(12, mark=mark)]]:
        [run] = pg.read_runs(log(pair, run="a"))
        miss, breaks = run.calls[1].miss, [each for each in pg.diff(*pair).cache_breaks if each.lost_tokens]
        if miss is None and breaks:  # a run expects no cache of a call that has no marks and opens otherwise
            assert breaks[-1].cause == "marks" and not run.calls[1].prompt.checkpoints
        elif miss:
            assert (breaks[0].cause, breaks[0].lost_tokens) == (miss.cause, approx(miss.tokens, rel=0.01))
            assert breaks[0].usd == approx(miss.cost_usd, rel=0.01)
            causes.add(miss.cause)
    assert causes == {"model", "tools", "system", "settings", "messages", "marks", "lookback"}


def test_every_miss_that_is_opened_is_the_runs():
    switched = transcript("b", [(0, 0, 20_000), (10, 0, 20_500)], start=100)
    switched[-2]["message"]["model"] = "claude-opus-4-5"
    paused = transcript("a", [(0, 0, 20_000), (10, 0, 20_500), (900, 0, 21_000)])
    logged = log([loop(1), loop(2)], 900, run="c") + log([loop(1, model="claude-haiku-4-5")] * 2, run="d")
    logged += log([loop(1), loop(2, **CHANGES[2], **CHANGES[4])], run="e")
    runs = [*pg.read_runs(paused), *pg.read_runs(switched), *pg.read_runs(logged)]
    missed = [(run, call) for run in runs for call in run.calls if call.miss]
    causes = ["expired", "expired", "model", "too_short", "tools", "unexplained"]
    assert sorted(call.cache_miss for _, call in missed) == causes
    for run, call in missed:
        compared = diff_of_miss(run, call)
        found = compared.worst_break
        assert (found.cause, found.lost_tokens, found.usd) == (
            call.cache_miss,
            call.miss.tokens,
            approx(call.miss.cost_usd),
        )
        assert f"breaks the cache once: {call.miss.tokens:,} tokens" in wording.cache_outcome(compared)
        assert not any("no cache mark" in warning for warning in compared.warnings)
