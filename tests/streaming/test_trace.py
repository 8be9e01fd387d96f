import pytest

import promptgauge as pg
from promptgauge.streaming import summary
from promptgauge.streaming.trace import Trace
from tests.streaming import streams

WORDS = [streams.chunk({"content": " word"}) for _ in range(400)]
END = streams.chunk({}, finish="stop")


def usage(prompt):
    return {"model": "gpt-4o", "choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": 400}}


def played(events, **caps):
    trace = Trace(pg.StreamCounter(**caps))
    list(trace.play(streams.raw(events)))
    return trace


def test_a_replay_stops_on_its_stop_line_although_the_input_is_reported_last():
    trace = played([*WORDS, END, usage(1200)], cap_usd=0.004)
    assert trace.counter.stop_line(on_estimate=False) == 80  # 95% of $0.004, less $0.003 of input, at $10 a million
    assert summary.at_the_cap(trace) == "The cap would have closed it after 80 tokens."


def test_a_cap_in_dollars_warns_while_it_leaves_out_the_prompt():
    warning = "The prompt's size is not known, so the cap in dollars covers only the output."
    assert warning in played(WORDS, cap_usd=0.1).counter.warnings
    assert warning not in played(WORDS, cap_usd=0.1, input_tokens=9).counter.warnings


def test_a_streams_cost_says_what_it_leaves_out():
    last = usage(10)
    last["usage"]["hologram_tokens"] = 5
    [note] = played([*WORDS, END, last]).counter.warnings
    assert "hologram_tokens" in note


@pytest.mark.parametrize(
    ("events", "sentence"),
    [
        ([*WORDS, END, usage(10)], "It stayed within the cap."),
        ([*WORDS, END, usage(50_000)], "The prompt alone costs more than the cap."),
        ([*WORDS, END], "nothing shows whether it stayed within the cap"),
        (WORDS, "The answer is incomplete"),
    ],
)
def test_only_a_whole_stream_with_its_input_is_said_to_stay_within_a_cap(events, sentence):
    assert sentence in summary.at_the_cap(played(events, cap_usd=0.1))


def test_a_cap_in_dollars_is_not_said_to_hold_unless_the_prompts_cost_is_known():
    def watched(events, **options):
        counter = pg.StreamCounter("gpt-4o", **options)
        list(pg.watch(iter(events), counter))
        return counter

    blind, told = watched(WORDS, cap_usd=0.002), watched(WORDS, cap_usd=0.002, input_tokens=100)
    assert (blind.stopped, blind.within_cap, told.stopped, told.within_cap) == (True, None, True, True)
    assert summary.outcome(blind).startswith("Stopped after") and summary.outcome(told).startswith("Stopped at the cap")

    late = watched([*WORDS, END, usage(50_000)], cap_usd=0.01)
    assert (late.stopped, late.within_cap) == (False, False)
    assert late.warnings[0].startswith("The call cost $0.129, which is over the cap of $0.01")


def test_a_stream_that_is_priced_as_another_model_says_so():
    warning = "The stream is from gpt-4o, but is counted and priced as gpt-4o-mini."
    assert played([*WORDS, END, usage(9)], model="gpt-4o-mini").counter.warnings == [warning]
    assert played([*WORDS, END, usage(9)], model="openai/gpt-4o").counter.warnings == []
