"""Estimates, on text that was left out of their fit. Run with -s to see the figures."""

import json
import lzma
import os
from statistics import mean

import pytest

from data import fit_ratios
from promptgauge.core.request import Text, walk
from promptgauge.inputs import read_request
from promptgauge.vocab import load_vocabulary
from promptgauge.vocab.estimate import RATIOS, EstimatedVocabulary, load

GEMMA = os.environ.get("GEMMA_TOKENIZER")  # a folder or Hub id; it is gated, so it cannot be assumed
VOCABULARIES = ["gemma", "claude-3", "claude-4.7"]
MAJOR = 10_000_000  # speakers


@pytest.fixture(scope="module")
def documents(shared):
    return fit_ratios.read_documents(shared / "recorded/documents.jsonl.xz")


def real(name):
    if name == "gemma":
        return load_vocabulary(f"hf:{GEMMA}") if GEMMA else pytest.skip("Name Gemma 3's tokenizer in GEMMA_TOKENIZER.")
    pytest.importorskip("ctok")
    return load_vocabulary(name.replace("-", ":"))


def score(label, estimate, counted):
    """The mean error, and the shares of texts whose real count is in range and above it."""
    gaps = [(tokens - estimate.count(text), tokens, estimate.uncertainty([text])) for text, tokens in counted]
    error = mean(abs(gap) / tokens for gap, tokens, _ in gaps)
    in_range, above = mean(abs(gap) <= margin for gap, _, margin in gaps), mean(gap > margin for gap, _, margin in gaps)
    print(f"{estimate.name}, {label}: n {len(gaps)}, error {error:.1%}, in range {in_range:.1%}, above {above:.1%}")
    return error, in_range, above


@pytest.mark.parametrize(("name", "code_error"), [("gemma", 0.02), ("claude-3", 0.032), ("claude-4.7", 0.04)])
def test_documents_left_out_of_the_fit(documents, name, code_error):
    estimate = EstimatedVocabulary(name, fit_ratios.fit([each for at, each in enumerate(documents) if at % 4], name))
    left_out = {
        kind: [(each.text, each.counts[name]) for each in documents[::4] if each.kind == kind]
        for kind in ("code", "prose")
    }
    error, in_range, _ = score("code", estimate, left_out["code"])
    assert error < code_error
    assert in_range > 0.97
    error, in_range, _ = score("prose, mostly in languages that the fit never saw", estimate, left_out["prose"])
    assert error < 0.09
    assert in_range > 0.89
    major = [(each.text, each.counts[name]) for each in documents[::4] if each.speakers >= MAJOR]
    error, _, _ = score("of those, major languages", estimate, major)
    assert error < 0.09


@pytest.mark.parametrize("name", VOCABULARIES)
def test_the_second_half_of_each_major_language(documents, name):
    """The documents have only whole counts, so halves need a tokenizer at hand."""
    count = real(name).count
    firsts = [
        each._replace(text=(half := each.text[: len(each.text) // 2]), counts={name: count(half)})
        if each.speakers >= MAJOR
        else each
        for each in documents
    ]
    seconds = [each.text[len(each.text) // 2 :] for each in documents if each.speakers >= MAJOR]
    estimate = EstimatedVocabulary(name, fit_ratios.fit(firsts, name))
    error, in_range, _ = score("major languages", estimate, [(text, count(text)) for text in seconds])
    assert error < 0.03
    assert in_range > 0.98


@pytest.mark.parametrize("name", VOCABULARIES)
def test_the_range_covers_real_prompts(shared, name):
    with lzma.open(shared / "recorded/text.jsonl.xz", "rt", encoding="utf-8") as lines:
        messages = [message for line in lines for message in read_request(json.loads(line)["request"]).messages]
    texts = {block.text for message in messages for block in walk(message.blocks) if isinstance(block, Text)}
    count = real(name).count
    error, _, above = score("prompts", load(name), [(text, count(text)) for text in texts if len(text) >= 200])
    assert error < 0.05
    assert above < 0.01


def test_the_shipped_ratios_are_what_the_script_fits(documents):
    for name, shipped in json.loads(RATIOS.read_bytes())["vocabularies"].items():
        fitted = fit_ratios.fit(documents, name)
        assert fitted["weights"] == pytest.approx(shipped["weights"], abs=0.005)
        assert fitted["ratios"].keys() == shipped["ratios"].keys()
