"""Stages, cost, progress and caps."""

import threading

import pytest

import promptgauge as pg
from promptgauge.streaming import models
from tests.streaming import streams
from tests.streaming.streams import chunk, raw


def loaded(model="gpt-4o", **options):
    counter = pg.StreamCounter(model, **options)
    models.wait_for(counter.model.vocabulary)
    return counter


def until_it_stops(counter, word=" word"):
    for _ in range(5000):
        counter.add(word)
        if counter.should_stop:
            return counter.tokens
    return None


def test_the_stages_follow_each_other():
    counter, seen = loaded(), []
    for event in streams.openai_chat([" elephant"] * 30, output=31):
        counter.feed(event)
        seen.append((counter.stage, counter.method, counter.tokens))
    assert seen[20] == ("heuristic", "estimated", 45)
    assert seen[30] == ("counted", "exact", 30)
    assert seen[-1] == ("reported", "provider", 31)


@pytest.mark.parametrize(
    ("text", "ratio"),
    [
        ("The order left on Tuesday. " * 4, 4),
        ("for (i = 0; i < n; i++) { f(i); }" * 3, 2.75),
        ("订单已经发出" * 9, 1.5),
    ],
)
def test_the_heuristic_suits_the_content(text, ratio):
    counter = loaded()
    counter.add(text)
    assert counter.tokens == round(len(text) / ratio)


def test_it_answers_while_the_vocabulary_loads(monkeypatch):
    release, load = threading.Event(), models.load_vocabulary
    for module in ("models", "counter"):
        monkeypatch.setattr(f"promptgauge.streaming.{module}.is_loaded", lambda spec: release.is_set())
    monkeypatch.setattr(models, "load_vocabulary", lambda spec: release.wait(60) and load(spec))
    counter = pg.StreamCounter("gpt-4o", cap=200)
    counter.add(" elephant" * 100)
    assert (counter.stage, counter.tokens, counter.should_stop) == ("heuristic", 225, True)
    release.set()
    assert (counter.stage, counter.tokens, counter.should_stop) == ("counted", 100, False)


def test_a_model_with_no_vocabulary_says_that_it_is_estimated():
    counter = loaded("gemini-2.5-flash")
    counter.add(" word" * 100)
    assert (counter.stage, counter.method) == ("counted", "estimated")
    assert "estimate" in counter.warnings[0]


def test_hidden_reasoning_explains_the_difference():
    usage = {"prompt_tokens": 9, "completion_tokens": 642, "completion_tokens_details": {"reasoning_tokens": 640}}
    counter = pg.replay(raw([chunk({"content": "Hello world"}, finish="stop"), chunk(usage=usage)]))
    assert (counter.tokens, counter.counted, counter.difference) == (642, 2, 640)
    assert "640 of hidden reasoning" in counter.explanation


def test_so_does_the_framing_of_a_call():
    assert "tool-call framing" in pg.replay(raw(streams.openai_chat(arguments=streams.ARGUMENTS))).explanation


def test_the_cost_runs_with_the_count_and_ends_on_the_providers():
    counter = loaded(input_tokens=1000)
    counter.add(" word" * 100)
    assert counter.cost_usd == pytest.approx(1000 * 2.5e-6 + 100 * 10e-6)
    counter.feed(chunk(usage={"prompt_tokens": 2000, "completion_tokens": 110}))
    assert counter.cost_usd == pytest.approx(2000 * 2.5e-6 + 110 * 10e-6)


def test_an_unknown_price_is_not_zero():
    counter = pg.replay(raw([chunk({"content": "Hello"}, model="house-model")]), cap_usd=1)
    assert counter.cost_usd is None
    assert any("cap in dollars is not applied" in warning for warning in counter.warnings)


def test_progress_is_against_the_expected_length_or_else_the_cap():
    counters = [loaded(expected=400, cap=1000), loaded(cap=1000), loaded(expected=50), loaded()]
    for counter in counters:
        counter.add(" word" * 100)
    assert [counter.progress for counter in counters] == [0.25, 0.1, 1, None]


@pytest.mark.parametrize(
    ("options", "tokens"),
    [
        ({"cap": 1000}, 950),
        ({"cap": 1000, "stop_at": 0.5}, 500),
        ({"cap": 20}, 18),  # still on the heuristic
        ({"cap": 20, "stop_at_estimate": 0.5}, 10),
        ({"cap_usd": 0.01}, 950),
        ({"cap_usd": 0.01, "input_tokens": 2000}, 450),
        ({"cap_usd": 0.01, "cap": 100}, 95),
        ({"cap_usd": 0.01, "input_tokens": 5000}, 1),  # the input alone is over
        ({}, None),
    ],
)
def test_where_a_cap_stops(options, tokens):
    assert until_it_stops(loaded(**options)) == tokens


def test_an_estimate_stops_at_ninety_percent():
    assert until_it_stops(loaded("gemini-2.5-flash", cap=200)) in (180, 181)


@pytest.mark.parametrize(
    "options",
    [{"cap": 0}, {"cap": "9"}, {"cap_usd": float("nan")}, {"stop_at": 95}, {"stop_at": None}, {"input_tokens": -1}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(pg.InputError, match=f"{next(iter(options))} should be"):
        pg.StreamCounter("gpt-4o", **options)


def test_text_and_events_are_not_mixed_up():
    with pytest.raises(pg.InputError, match="Give events to feed"):
        loaded().add(chunk({"content": "Hello"}))
    with pytest.raises(pg.InputError, match="takes the stream's text"):
        pg.replay(list(streams.openai_chat()))
