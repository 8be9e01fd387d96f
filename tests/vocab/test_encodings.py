"""The bundled, tiktoken and Mistral vocabularies, each against its maker's own code."""

import base64
import hashlib
import random
from functools import cache

import pytest
import quicktok
import tiktoken
from tiktoken_ext import openai_public

from promptgauge import InputError
from promptgauge.core.text import well_formed
from promptgauge.vocab import load_vocabulary

FRAGMENTS = [
    *[
        "the",
        "The",
        "HTTPServer",
        "don't",
        "I'LL",
        "Straße",
        "日本語",
        "한국어",
        "हिन्दी",
        "مرحبا",
        "привет",
        "🦜",
        "👩\u200d👩\u200d👧",
        "é",
        "é",
        "𠀁",
        "3.14159",
        "2026",
        "<s>",
    ],
    *[" ", "   ", "\n", "\r\n\r\n", "\t", "\u00a0", "://", '{"a": [1]}', "<|endoftext|>", "[INST]", "\ud83d"],
]
SPECS = ["bundled:o200k_base", "bundled:llama3", "bundled:qwen3", "mistral:tekken", "mistral:v3"]


def samples():
    chance = random.Random(7)
    return ["".join(chance.choices(FRAGMENTS, k=chance.randrange(30))) for _ in range(300)]


def ids_of(vocabulary, text):
    return [token_id for token in vocabulary.split(text) for token_id in token.ids]


@cache
def table(encoding, size):
    return {
        token: rank
        for rank, token in enumerate(map(quicktok.get_encoding(encoding).decode_single_token_bytes, range(size)))
    }


def rank_file(ranks):
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items())


SMALL_FILE = rank_file({bytes([byte]): byte for byte in range(256)} | {b"th": 256, b"the": 257})


@pytest.mark.parametrize(("encoding", "size"), [("o200k_base", 199_998), ("cl100k_base", 100_256)])
def test_quicktok_has_the_table_that_tiktoken_pins_and_gives_its_ids(monkeypatch, encoding, size):
    def in_place_of_the_download(_, expected_hash):
        assert hashlib.sha256(rank_file(table(encoding, size))).hexdigest() == expected_hash
        return table(encoding, size)

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", in_place_of_the_download)
    reference = tiktoken.Encoding(**getattr(openai_public, encoding)())
    vocabulary = load_vocabulary(f"tiktoken:{encoding}")
    for text in samples():
        assert ids_of(vocabulary, text) == reference.encode_ordinary(text)


@pytest.mark.parametrize(("spec", "is_tekken"), [("mistral:tekken", True), ("mistral:v3", False)])
def test_mistral_vocabularies_give_the_ids_of_mistral_common(spec, is_tekken):
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    reference = MistralTokenizer.v3(is_tekken=is_tekken).instruct_tokenizer.tokenizer
    for text in samples():
        assert ids_of(load_vocabulary(spec), text) == reference.encode(well_formed(text), bos=False, eos=False)


@pytest.mark.parametrize("spec", SPECS)
def test_tokens_are_whole_characters_that_add_up_to_the_text_and_the_count(spec):
    vocabulary = load_vocabulary(spec)
    for text in samples():
        text = text.replace("e\u0301", "é")  # Qwen's vocabulary composes accents
        tokens = vocabulary.split(text)
        assert "".join(token.text for token in tokens) == well_formed(text)
        assert sum(token.size for token in tokens) == vocabulary.count(text)


def test_a_special_token_string_is_plain_text():
    assert load_vocabulary("tiktoken:o200k_base").count("Stop at <|endoftext|> please") == 10
    assert load_vocabulary("bundled:qwen3").count("<|im_end|>") > 1


@pytest.mark.parametrize(("spec", "tokens"), [("bundled:o200k_base", 7_813), ("mistral:tekken", 15_625)])
def test_a_million_spaces_are_counted(spec, tokens):
    assert load_vocabulary(spec).count(" " * 1_000_000) == tokens


def test_cutting_a_long_run_of_spaces_keeps_tiktokens_count():
    vocabulary, text = load_vocabulary("mistral:tekken"), "Before" + " " * 300_000 + "after"
    assert vocabulary.count(text) == len(vocabulary._encoding.encode_ordinary(text))


@pytest.mark.parametrize(
    "saved", [SMALL_FILE, SMALL_FILE.decode().replace("\n", "\r\n\r\n").encode("utf-16")], ids=["clean", "utf-16"]
)
def test_a_rank_file_is_used_with_a_stated_assumption(tmp_path, saved):
    (tmp_path / "own.tiktoken").write_bytes(saved)
    vocabulary = load_vocabulary(f"tiktoken:{tmp_path}/own.tiktoken")
    assert ids_of(vocabulary, "the th") == [257, 32, 256]
    assert vocabulary.method == "modelled"
    assert "cl100k's rule is assumed" in vocabulary.note


def test_openais_own_rank_file_is_recognised(tmp_path):
    (tmp_path / "copy").write_bytes(rank_file(table("o200k_base", 199_998)))
    assert load_vocabulary(f"tiktoken:{tmp_path}/copy") is load_vocabulary("bundled:o200k_base")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b'{"model": {}}', "line 1 should be"), (b"YQ== 0\n", "single bytes"), (SMALL_FILE + b"YWI= 3\n", "repeated")],
    ids=["json", "short", "repeated"],
)
def test_a_bad_rank_file_is_explained(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_vocabulary(f"tiktoken:{tmp_path}/bad")


def test_a_damaged_rank_file_gives_a_count_or_a_message(tmp_path):
    chance, refused = random.Random(3), 0
    for number in range(60):
        damaged = bytearray(SMALL_FILE)
        damaged[chance.randrange(len(damaged))] = chance.choice(b"-9A= \n\xff")
        (tmp_path / str(number)).write_bytes(damaged)
        try:
            assert load_vocabulary.__wrapped__(f"tiktoken:{tmp_path}/{number}").count("the é") > 0
        except InputError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize("name", ["o300k", "", "a\0b", "~nobody-here/x"])
def test_an_unknown_encoding_lists_the_known_ones(name):
    with pytest.raises(InputError, match="cl100k_base"):
        load_vocabulary(f"tiktoken:{name}")


def test_a_failed_download_says_what_to_do(monkeypatch):
    def unreachable(_):
        raise ConnectionError

    monkeypatch.setattr(tiktoken, "get_encoding", unreachable)
    with pytest.raises(InputError, match="could not download p50k_base"):
        load_vocabulary("tiktoken:p50k_base")


@pytest.mark.parametrize("ending", ["", "\ud83d"], ids=["well formed", "with a lone surrogate"])
def test_texts_counted_together_have_the_counts_that_they_have_alone(ending, monkeypatch):
    monkeypatch.setattr("promptgauge.vocab.bundled._WORTH_THREADS", 100)
    monkeypatch.setattr("promptgauge.vocab.bundled._WORTH_LOADING_NUMPY", 100)
    vocabulary, texts = load_vocabulary("bundled:o200k_base"), [well_formed(text) + ending for text in samples()]
    vocabulary.forget()
    vocabulary.count_ahead(texts)
    assert bool(vocabulary._counts) == (not ending)
    assert list(map(vocabulary.count, texts)) == list(map(vocabulary.measure, texts))
