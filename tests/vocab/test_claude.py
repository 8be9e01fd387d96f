import random
import sys

import pytest

from promptgauge.vocab import claude

WORDS = [
    "the",
    "Budget",
    "of",
    "NASA",
    "isn't",
    "12345,",
    "(see)",
    "a_b",
    "=",
    "{x:",
    "1};",
    "naïve",
    "Привет",
    "日本語。",
    "한글",
    "ਦੇਸ਼",
    "🦜",
    "⟨bow⟩",
    "“so”",
]
ODD = [*" \n\t'\"sa.Z1,9中한é\u0301😀（—½\r\x00⟨İの\ufe0f\u0a36\ud83d", "  ", "THE", "'s", "\n\n"]
EDGE = "\U00010000"  # a character that no token includes


def prose(words, seed=0):
    rng = random.Random(seed)
    return "".join(rng.choice(WORDS) + rng.choice([" ", " ", " ", ". ", "\n", "\n    "]) for _ in range(words))


def samples():
    rng = random.Random(1)
    return [prose(1500), *("".join(rng.choices(ODD, k=rng.randrange(12))) for _ in range(400))]


@pytest.fixture
def ctok():
    return pytest.importorskip("ctok")


@pytest.mark.parametrize(("generation", "release"), [("3", "3.0"), ("4.7", "4.7")])
def test_summed_units_equal_ctok_on_the_whole_text(ctok, generation, release):
    vocabulary, edges = claude.load(generation), ctok.token_count(EDGE * 2, release)
    for text in samples():
        assert vocabulary.count(text) == ctok.token_count(EDGE + text + EDGE, release) - edges, ascii(text)


@pytest.mark.parametrize(("generation", "release"), [("3", "3.0"), ("4.7", "4.7")])
def test_plain_words_cost_what_ctok_says_with_any_letter_after_any_sign(ctok, generation, release):
    vocabulary, edges = claude.load(generation), ctok.token_count(EDGE * 2, release)
    letters = filter(str.isalpha, map(chr, range(0x530)))
    texts = [f"so {letter}ing un{letter}ful {letter}" for letter in letters]
    texts += [f"{lead}{chr(sign)}{word}" for lead in ("a", "7 ") for sign in range(128) for word in ("s", "Zymurgy")]
    for text in texts:
        assert vocabulary.count(text) == ctok.token_count(EDGE + text + EDGE, release) - edges, ascii(text)


def test_new_plain_words_are_not_sent_through_ctok(tokenized):
    vocabulary = claude.load("3")
    tokenized.clear()
    vocabulary.count("The quarterly Überprüfung found несколько unreconciled entries")
    vocabulary.count("  12\tif isinstance(self._HTTPError, MAX_SIZE):\r\n        return {'ok': [0x1F]}")
    assert tokenized == []


@pytest.mark.parametrize(("generation", "release"), [("3", "3.0"), ("4.7", "4.7")])
def test_code_costs_what_ctok_says(ctok, generation, release):
    vocabulary, edges = claude.load(generation), ctok.token_count(EDGE * 2, release)
    rng = random.Random(2)
    parts = [*"''\"(){}=_.,:#- \t\n\r7sA", "  ", " ", "ll", "2048", "getHTTP", "SELECT", "Name", "ID", "zxqv"]
    for _ in range(3000):
        text = "".join(rng.choices(parts, k=rng.randrange(10)))
        assert vocabulary.count(text) == ctok.token_count(EDGE + text + EDGE, release) - edges, ascii(text)


@pytest.mark.parametrize(("generation", "release"), [("3", "3.0"), ("4.7", "4.7")])
def test_symbols_contractions_and_long_runs_cost_what_ctok_says(ctok, generation, release):
    vocabulary, edges = claude.load(generation), ctok.token_count(EDGE * 2, release)
    rng = random.Random(3)
    parts = [*"'’‘“—→─│✓×°😀\ufe0f  \n\r(7sa", "ll", "ve", "Name", "xq" * 25, "31" * 25, " " * 110]
    for _ in range(1000):
        text = "".join(rng.choices(parts, k=rng.randrange(8)))
        assert vocabulary.count(text) == ctok.token_count(EDGE + text + EDGE, release) - edges, ascii(text)


def test_a_symbol_between_words_goes_through_ctok_once_whatever_the_words_and_numbers(tokenized):
    vocabulary = claude.load("3")
    tokenized.clear()
    vocabulary.count("".join(f"{number:6}→{word}\n" for number, word in enumerate(["import", "class", "return"])))
    assert len(tokenized) == 1


@pytest.mark.parametrize(("generation", "release"), [("3", "3.0"), ("4.7", "4.7")])
def test_split_joins_to_the_text_as_read_and_sums_to_the_count(ctok, generation, release):
    vocabulary = claude.load(generation)
    for text in samples():
        tokens = vocabulary.split(text)
        assert "".join(token.text for token in tokens) == ctok.normalize(text, release)
        assert sum(token.size for token in tokens) == vocabulary.count(text)
        assert all(token.text and not token.ids for token in tokens)


def test_split_keeps_case_spaces_and_whole_characters(ctok):
    tokens = claude.load("3").split("Hello, NASA 🦜")
    assert [token[:2] for token in tokens] == [("Hello", 1), (",", 1), (" NASA", 1), (" ", 1), ("🦜", 3)]


@pytest.mark.parametrize(("text", "tokens"), [("", 0), ("7", 1), ("a", 1), (" a", 2), ("a\n", 2)])
def test_the_message_frame_neither_adds_to_a_text_nor_absorbs_its_edges(ctok, text, tokens):
    assert claude.load("3").count(text) == tokens


def test_texts_with_the_same_bytes_in_memory_are_not_confused(ctok):
    vocabulary = claude.load("3")
    assert [vocabulary.count(text) for text in ("a用", "a(u")] == [2, 3]


@pytest.fixture
def tokenized(ctok, monkeypatch):
    """The lengths of the texts that ctok is given."""
    lengths, tokenize = [], ctok.tokenize
    monkeypatch.setattr(ctok, "tokenize", lambda text, release: lengths.append(len(text)) or tokenize(text, release))
    return lengths


def test_a_million_spaces_are_counted_from_a_few_short_calls(tokenized):
    assert claude.load("3").count(" " * 1_000_000) == 62_500
    assert sum(tokenized) < 20_000


def test_an_edited_or_shortened_text_is_tokenized_only_where_it_changed(tokenized):
    vocabulary, text = claude.load("3"), prose(20_000)
    whole = vocabulary.count(text)
    tokenized.clear()
    assert vocabulary.count_after("Human: ", text) == whole - 1
    assert vocabulary.count(text[:50_000] + " inserted " + text[50_000:]) > whole
    assert sum(vocabulary.count_stretches(text, [0, 40_001, len(text)])) == whole
    assert sum(tokenized) < 200


def test_what_is_remembered_is_bounded(ctok, monkeypatch):
    monkeypatch.setattr(claude, "REMEMBERED", 500)
    vocabulary = claude.load("3")
    vocabulary.count(" ".join(map(str, range(10_000, 13_000))))
    assert 0 < len(vocabulary._runs._known) <= 500


def test_without_ctok_claude_is_estimated_and_says_how_to_do_better(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctok", None)
    vocabulary = claude.load("4.7")
    assert vocabulary.method == "estimated"
    assert "Python 3.12" in vocabulary.note
    assert vocabulary.count("The budget is spent.") > 3
