"""A fit that keeps the cache: `step` and `keep_results`."""

import json
import random
from itertools import pairwise
from statistics import mean

import pytest

import promptgauge as pg
from promptgauge.fitting.stubs import STUB
from tests.fitting import conversations as c

LIMIT = 8200


def tool_loop(calls, seed=0):
    """An agent's entries: mostly short results, now and then a whole file, and sometimes a word from the user."""
    rng, entries = random.Random(seed), [c.User(c.QUESTION)]
    for n in range(calls):
        sentences = min(round(rng.lognormvariate(1.8, 1.1)) + 1, 150)
        entries.append(c.Reply(c.prose(rng, 1), calls=[(f"s{n}", "read", {"about": n}, c.prose(rng, sentences))]))
        if rng.random() < 0.04:
            entries += [c.Reply(c.prose(rng, 3)), c.User(f"Go on from {n}.")]
    return entries


def replay(entries, turns, **options):
    """How often the last request is a prefix of the next, and the mean share of the room in use, once at the limit."""
    fits = []
    for end in range(2, len(entries) + 1):
        if len(fits) <= turns and (isinstance(entries[end - 1], c.User) or entries[end - 1].calls):
            fitted = pg.fit(c.chat(c.SYSTEM, entries[:end]), limit=LIMIT, **options)
            assert fitted.breakdown.high <= fitted.available
            c.assert_valid(fitted.request, "chat")
            fits += [fitted] * bool(fitted.dropped)
    assert len(fits) == turns + 1
    sent = [fitted.request["messages"] for fitted in fits]
    survived = sum(after[: len(before)] == before for before, after in pairwise(sent))
    return survived, mean(fitted.breakdown.total / fitted.breakdown.room for fitted in fits)


@pytest.mark.parametrize(("options", "least", "most"), [({}, 0, 70), ({"step": 0.25}, 85, 100)])
@pytest.mark.slow
def test_in_steps_the_prefix_survives_85_turns_of_100_and_70_percent_of_the_room_is_used(options, least, most):
    survived, used = replay(tool_loop(170), 100, **options)
    print(options, survived, used)
    assert least <= survived <= most and used >= 0.7


@pytest.mark.slow
def test_stubs_come_in_steps_too():
    survived, used = replay(tool_loop(140), 70, step=0.25, keep_results=3)
    print(survived, used)
    assert survived >= 0.85 * 70 and used >= 0.7


@pytest.mark.parametrize("format_name", c.WRITERS)
@pytest.mark.parametrize("step", [None, 0.25])
def test_old_results_become_a_stub_before_any_turn_is_dropped(format_name, step):
    body, model = c.WRITERS[format_name](c.SYSTEM, tool_loop(30)), c.MODELS[format_name]
    total = pg.count(body, model).total
    fitted = pg.fit(body, model, limit=total * 3 // 4, keep_results=3, step=step)
    before, after = c.entries_of(body), c.entries_of(fitted.request)
    c.assert_valid(fitted.request, format_name)
    assert c.calls_in(after) == c.calls_in(before) and c.results_in(after)[-3:] == c.results_in(before)[-3:]
    stubs = json.dumps(after).count(STUB)
    assert stubs == len(fitted.dropped) > 3 and f"{stubs} tool results replaced by a stub" in fitted.summary
    assert sum(each.tokens for each in fitted.dropped) == pytest.approx(total - fitted.breakdown.total, rel=0.25)
    assert pg.fit(body, model, keep_results=3, step=step).request == body


def test_where_stubs_are_not_enough_turns_go_too():
    fitted = pg.fit(c.chat(c.SYSTEM, tool_loop(60)), limit=2000, keep_results=1)
    assert {each.action for each in fitted.dropped} == {"cut", "dropped"} and fitted.breakdown.high <= 1800


def test_a_pinned_result_is_neither_stubbed_nor_stepped_over():
    body = c.chat(c.SYSTEM, tool_loop(20))
    fitted = pg.fit(body, limit=2500, keep_results=0, step=0.25, moves={"messages[3].content": "system"})
    assert body["messages"][3] in fitted.request["messages"]


def test_in_steps_passages_beyond_their_share_are_cut_and_history_keeps_its_own():
    document = f"<document>{c.prose(random.Random(0), 600)}</document>\n{c.QUESTION}"
    fitted = pg.fit(c.chat(c.SYSTEM, [*tool_loop(40), c.Reply("Done."), c.User(document)]), limit=8200, step=0.1)
    assert 2000 < fitted.breakdown.components["history"] < 4100 < fitted.breakdown.components["passages"]


@pytest.mark.parametrize("options", [{"step": 25}, {"step": "a"}, {"keep_results": -1}, {"keep_results": 1.5}])
def test_a_step_or_a_number_that_cannot_work_says_why(options):
    with pytest.raises(pg.InputError, match=f"{next(iter(options))} should be"):
        pg.fit("Hello", "gpt-4o", **options)
