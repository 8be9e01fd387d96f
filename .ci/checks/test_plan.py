"""Plans from the first two calls of each recorded run, against its real input cost. Run with -s to see the figures."""

import json
import lzma
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import pytest

import promptgauge as pg
from promptgauge.caching import first_break


class Outcome(NamedTuple):
    error: float
    flat_error: float  # of a calculator that takes every call to cost the mean of the first two
    is_one_conversation: bool


def input_usd(call):
    return float(call.cost.input_usd + call.cost.cache_read_usd + call.cost.cache_write_usd)


def outcome(recorded):
    """Plan as many calls as the run had. It is told the number, and whether the run used a cache, and no more."""
    log = [
        {"run": "recorded", "request": call["request"], "response": {"model": call["model"], "usage": call["usage"]}}
        for call in recorded
    ]
    (whole,) = pg.read_runs(log)
    if len(whole.calls) != len(log) or not all(call.cost and call.is_reported for call in whole.calls):
        return None
    real = [input_usd(call) for call in whole.calls]
    used_cache = any(any(call.cache_use) for call in whole.calls)
    (planned,) = pg.plan(log[:2], whole.calls[0].model, turns=len(log), pause=5, cache=used_cache)
    if planned.costs is None or not sum(real):
        return None
    prompts = [call.prompt for call in whole.calls]
    grows = all(prompts) and all(
        after.tokens > before.tokens and not first_break(before, after) for before, after in pairwise(prompts)
    )
    flat = sum(real[:2]) / 2 * len(real)
    return Outcome(sum(planned.costs.input_by_call[: len(log)]) / sum(real) - 1, flat / sum(real) - 1, grows)


@pytest.fixture(scope="module")
def outcomes(shared):
    with lzma.open(shared / "recorded/runs.jsonl.xz", "rt") as lines:
        runs = [run["calls"] for run in map(json.loads, lines) if len(run["calls"]) >= 4]
    found = []
    for calls in runs:
        try:
            found.append(outcome(calls))
        except pg.InputError as error:
            print(f"refused, {calls[0]['model']}: {error}")
    found = list(filter(None, found))
    print(f"{len(found)} of {len(runs)} runs have a price and a plan")
    return found


def median_errors(outcomes):
    ours, flat = (median(abs(each[place]) for each in outcomes) for place in (0, 1))
    within = sum(abs(each.error) <= 0.25 for each in outcomes) / len(outcomes)
    signed = median(each.error for each in outcomes)
    print(
        f"n {len(outcomes)}: median error {ours:.1%} ({signed:+.1%} signed), {within:.0%} within 25%; flat {flat:.1%}"
    )
    return ours, flat


def test_every_run_of_four_or_more_calls(outcomes):
    ours, flat = median_errors(outcomes)
    assert len(outcomes) >= 165
    assert ours <= 0.23
    assert ours < flat


def test_the_runs_that_are_one_growing_conversation(outcomes):
    growing = [each for each in outcomes if each.is_one_conversation]
    ours, flat = median_errors(growing)
    assert len(growing) >= 20
    assert ours <= 0.17
    assert ours < flat
