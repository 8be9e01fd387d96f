"""Every recorded stream replays, and the local count is close to what the provider reported."""

import json
import lzma

import pytest

import promptgauge as pg
from promptgauge.apis.streams.stream_ends import read_ends

MAKERS_HOSTS = ("api.openai.com", "api.anthropic.com")


@pytest.fixture(scope="module")
def streams(shared):
    with lzma.open(shared / "recorded" / "streams.jsonl.xz", "rt") as lines:
        return [json.loads(line) for line in lines]


def without_usage(value):
    if isinstance(value, dict):
        return {key: without_usage(item) for key, item in value.items() if key != "usage"}
    return value


def test_every_stream_ends_on_its_reported_figure(streams):
    wrong = []
    for row in streams:
        for model in (None, "gpt-4o"):
            counter = pg.replay(row["sse"], model)
            # The recordings hold the top-level figure, which leaves out compactions and advisors.
            apart = sum(iteration.usage.output_tokens for iteration in counter.response.iterations)
            reported = counter.tokens - apart if counter.stage == "reported" else None
            if reported != row["output_tokens"] or counter.stage == "heuristic" or counter.transcript.wire.unreadable:
                wrong.append(row["id"])
            assert bool(counter.explanation) == (reported is not None)
    assert wrong == []


def test_a_logged_client_finds_the_same_usage_in_a_streams_ends(streams):
    wrong = []
    for row in streams:
        ends, whole = read_ends(row["sse"].encode()), pg.replay(row["sse"], "gpt-4o")
        if ends.is_reported != (whole.stage == "reported") or (ends.is_reported and ends.response != whole.response):
            wrong.append((row["id"], row["host"]))
    assert wrong == []


def test_without_usage_nine_in_ten_are_within_three_percent_or_five_tokens(streams):
    hits = {host: [] for host in MAKERS_HOSTS}
    for row in streams:
        # Claude's thinking is sent as a summary, and older models don't say how much there was.
        reasons = row["reasoning_tokens"] or "thinking" in row["tags"]
        if row["host"] in hits and row["output_tokens"] and not reasons:
            counter = pg.StreamCounter(row["model"])
            for line in row["sse"].split("\n"):
                if line.startswith("data: {"):
                    counter.feed(without_usage(json.loads(line[5:])))
            counter.finish()
            assert counter.stage == "counted"
            hits[row["host"]].append(abs(counter.tokens - row["output_tokens"]) <= max(5, 0.03 * row["output_tokens"]))
    print({host: f"{sum(found)} of {len(found)}" for host, found in hits.items()})
    both = [hit for found in hits.values() for hit in found]
    assert sum(both) >= 0.9 * len(both) > 200
