"""However a text is cut into deltas, the running count is the count of the whole."""

import base64
import random
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import promptgauge as pg
from promptgauge.catalog import known_models, resolve
from promptgauge.vocab import load_vocabulary
from tests.support.hub import hub_model
from tests.support.tiny_tokenizer import tiny_tokenizer

MODELS = {model.vocabulary: model.name for model in known_models()}
LOCAL = [spec for spec in MODELS if not spec.startswith(("estimate:", "qwen:"))]

ALPHABETS = [
    ["the ", "Hello", " world", ". ", "\n\n", "don", "'t", "'re", "I", "NASA", "camelCase", "naïve", " ", ",", "’s"],
    ["def ", "f(x)", ":\n", "    ", "\t", "return", "_", "{", '"', "}", "=", "//", "\r\n", "0x", "1", "42", ";", "/"],
    [*"的一是不了人我在有他这为之大来以个中上们龘"],
    [*"の日本語テキストです。、한국어，"],
    [*"ABCDEFGHabcdefgh0123456789+/"],
    [*"0123456789"],
    [" ", "  ", "\n", "\t", "\xa0"],
    [*"-=*#."],
    ["😀", "👩‍👩‍👧", "e\u0301", "\u0301", "क्षि", "ภาษา", "ا", "ß", "ǅ", "<|endoftext|>", "<s>", "\0", "²", " "],
]
stretches = st.one_of(
    st.text(max_size=40),
    st.builds(str.__mul__, st.sampled_from([*"aA1 \n-的😀", "ab", ". "]), st.integers(1, 900)),
    st.builds(
        lambda alphabet, size, seed: "".join(random.Random(seed).choices(alphabet, k=size)),
        st.sampled_from(ALPHABETS),
        st.integers(1, 900),
        st.integers(0, 999),
    ),
)
texts = st.lists(stretches, min_size=1, max_size=5).map("".join)


def deltas_of(text, longest, seed):
    chance, cuts = random.Random(seed), [0]
    while cuts[-1] < len(text):
        cuts.append(cuts[-1] + chance.randint(1, longest))
    return [text[start:end] for start, end in pairwise(cuts)]


def running(model, deltas):
    counter = pg.StreamCounter(model)
    for delta in deltas:
        counter.add(delta)
        assert counter.counted >= 0  # reading it is what settles the prefix
    counter.finish()
    return counter.tokens


def check_any_chunking(model):
    @settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(texts, st.sampled_from([3, 12, 100, 1000]), st.integers(0, 999))
    def check(text, longest, seed):
        longest = max(longest, len(text) // 50)  # or Claude's vocabulary takes minutes
        assert running(model, deltas_of(text, longest, seed)) == whole(text)

    whole = load_vocabulary(resolve(model).vocabulary).measure
    check()


@pytest.mark.parametrize("spec", LOCAL)
@pytest.mark.slow
def test_any_chunking_gives_the_whole_texts_count(spec):
    if load_vocabulary(spec).method == "estimated":
        pytest.skip("This vocabulary needs Python 3.12.")
    check_any_chunking(MODELS[spec])


@pytest.mark.parametrize("sentencepiece_style", [False, True])
@pytest.mark.slow
def test_so_it_does_for_a_tokenizer_folder(tmp_path, sentencepiece_style):
    check_any_chunking(tiny_tokenizer(tmp_path, sentencepiece_style=sentencepiece_style))


@pytest.mark.slow
@pytest.mark.hub
def test_so_it_does_for_a_hub_model():
    check_any_chunking(hub_model())


@pytest.mark.parametrize("model", ["gpt-4o", "mistral-large-2411"])
@pytest.mark.parametrize("kind", ["prose", "chinese", "base64", "spaces"])
def test_the_text_that_is_encoded_again_does_not_grow(model, kind, monkeypatch):
    chance = random.Random(0)
    text = {
        "prose": "".join(chance.choices(ALPHABETS[0], k=5000)),
        "chinese": "".join(chance.choices(ALPHABETS[2], k=20_000)),
        "base64": base64.b64encode(chance.randbytes(15_000)).decode(),
        "spaces": " " * 20_000,
    }[kind]
    vocabulary, sizes = load_vocabulary(resolve(model).vocabulary), []
    measure = vocabulary.measure
    monkeypatch.setattr(vocabulary, "measure", lambda text: sizes.append(len(text)) or measure(text))
    assert running(model, deltas_of(text, 12, 0)) == measure(text)
    assert sum(size > 1000 for size in sizes) <= 1  # a run with no break is counted whole once, at its end


@pytest.mark.parametrize(
    ("model", "text"),
    [("claude-sonnet-4-5", "-" * 991 + "😀"), ("mistral-large-2411", " \n" * 99 + "A" * 578)],
    ids=["rule", "capitals"],
)
def test_a_text_may_end_inside_a_long_run(model, text):
    whole = load_vocabulary(resolve(model).vocabulary).measure(text)
    assert {running(model, deltas_of(text, 100, seed)) for seed in range(8)} == {whole}


def test_a_delta_may_end_inside_a_surrogate_pair():
    halves = ["Smile \ud83d", "\ude00 and go on. "] * 30
    assert running("gpt-4o", halves) == running("gpt-4o", ["Smile 😀 and go on. " * 30])


@pytest.mark.parametrize("model", ["gemini-2.5-flash", "qwen3.5-397b-a17b"])
def test_an_estimate_stays_within_a_hundredth_of_the_whole_texts(model):
    text = "The order left the warehouse on Tuesday, and it is waiting at customs.\n" * 100
    whole = load_vocabulary(resolve(model).vocabulary).measure(text)
    assert running(model, deltas_of(text, 40, 0)) == pytest.approx(whole, rel=0.01)
