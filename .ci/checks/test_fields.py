"""Accounting for every field must not make ordinary requests warn, and must catch what people really send."""

import json
import lzma
import random

import pytest

import promptgauge as pg
from promptgauge.apis import API_NAMED
from promptgauge.inputs import read_request
from tests.apis.test_accounting import keys_in, renamed


@pytest.fixture(scope="module")
def rows(shared):
    with lzma.open(shared / "recorded" / "text.jsonl.xz", "rt") as lines:
        return [json.loads(line) for line in lines]


def test_few_recorded_text_requests_are_open_or_warn(rows):
    requests = [read_request(row["request"]) for row in rows]
    troubled = [request.notices for request in requests if request.notices]
    assert len(troubled) < 0.005 * len(rows), troubled


def test_recorded_requests_are_not_taken_for_a_librarys_messages(rows):
    recorded = {row["api"] for row in rows}
    assert recorded < API_NAMED.keys()
    recorded.add("ollama")  # whose own options were also sent to its Chat Completions endpoint
    assert [row["id"] for row in rows if read_request(row["request"]).format not in recorded] == []


def test_renaming_a_key_of_a_recorded_request_loses_nothing_in_silence(rows):
    chance, silent = random.Random(0), []
    for row in chance.sample(rows, 1500):
        body = read_request(row["request"]).body
        path = chance.choice(list(keys_in(body)))
        whole = pg.count(body, "gpt-4o")
        try:
            changed = pg.count(renamed(body, path, f"x_{path[-1]}"), "gpt-4o")
        except pg.InputError:
            continue
        if changed.high is not None and changed.high < whole.total and changed.warnings == whole.warnings:
            silent.append((row["id"], path))
    assert silent == []


def counted(shared, name, change=lambda body: None):
    body = json.loads((shared / "cases" / "requests" / f"{name}.json").read_text(encoding="utf-8"))
    change(body)
    return pg.count(body, None if "model" in body else "gpt-4o")


@pytest.mark.parametrize(
    ("name", "total"),
    [("mcp-tool", 247), ("parts-aisdk", 147), ("langchain-toolcall", 330), ("langchain-model-dump", 25)],
)
def test_a_form_counts_as_the_providers_own(shared, name, total):
    result = counted(shared, name)
    assert (result.total, result.verdict) == (total, "fits")


def test_thinking_examples_and_images_are_counted(shared):
    assert counted(shared, "litellm-thinking-blocks").total > 2000
    plain = counted(shared, "anthropic-input-examples", lambda body: body["tools"][0].pop("input_examples"))
    assert counted(shared, "anthropic-input-examples").components["tools"] > plain.components["tools"] + 300
    image = counted(shared, "image-langchain-base64")
    assert (image.components["passages"], image.verdict) == (765, "fits")


def test_what_the_server_holds_leaves_the_range_open(shared):
    assert counted(shared, "anthropic-thread-continue").high is None
    interaction = counted(shared, "gemini-interactions")
    assert interaction.total == pytest.approx(2645, rel=0.01)
    assert (interaction.high, interaction.basis.limits.reserve) == (None, 500)


def test_ollama_and_embeddings(shared):
    small = counted(shared, "ollama-num-ctx")
    assert (small.verdict, small.room) == ("over", 312)
    generated = counted(shared, "ollama-generate")
    assert generated.components["system"] > 0 and generated.components["history"] > 0
    assert (counted(shared, "embeddings-request").total, counted(shared, "embeddings-request").verdict) == (14, "fits")
