import html
import re
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from promptgauge.catalog import resolve
from promptgauge.core.text import well_formed
from promptgauge.tokenizers.samples import samples
from promptgauge.tokenizers.spans import spans, windows
from promptgauge.ui.tokenizers_page.colouring import coloured
from promptgauge.vocab import load_vocabulary

PIECES = [
    "Hello",
    " WORLD",
    "  ",
    "\n",
    "\r\n",
    "\t",
    "e\u0301",
    "“q”",
    "日本語",
    "مرحبا",
    "किताबें",
    "👩🏾‍🎓",
    "🇩🇪",
    "2026",
]
PIECES += ["<b>", "&amp;", "<|endoftext|>", "\ud83d", "\0", "\u202e", "\xa0"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join)
MODELS = [
    "gpt-4o",
    "gpt-4",
    "llama-3.3-70b",
    "qwen3-32b",
    "mistral-nemo",
    "mistral-7b",
    "claude-sonnet-4-5",
    "claude-sonnet-5",
]


@pytest.fixture(scope="module", params=[*MODELS, "tokenizer.json"])
def vocabulary(request, tmp_path_factory):
    if request.param in MODELS:
        loaded = load_vocabulary(resolve(request.param).vocabulary)
        if loaded.method == "estimated":
            pytest.skip("Claude's vocabulary needs Python 3.12.")
        return loaded
    lossy = Tokenizer(models.BPE(unk_token="?"))  # drops case and white space, and knows few characters
    lossy.normalizer, lossy.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.Whitespace()
    lossy.train_from_iterator([samples()[0].text], trainers.BpeTrainer(special_tokens=["?"], show_progress=False))
    lossy.save(str(path := tmp_path_factory.mktemp("lossy") / "tokenizer.json"))
    return load_vocabulary(f"hf:{path}")


def as_read(text, vocabulary):
    """Two makers tidy a text before they split it."""
    text = well_formed(text)
    if vocabulary.name.startswith("Claude"):
        import ctok

        return ctok.normalize(text, {"Claude 3": "3.0"}.get(vocabulary.name, "4.7"))
    return unicodedata.normalize("NFC", text) if vocabulary.name.startswith("qwen") else text


def shown(markup):
    """The text of coloured spans, in which a control character is a box with its code."""
    markup = re.sub(r'<i class="control" data-code="(\w+)"></i>', r"<control \1;", markup)
    parts = re.findall(r"<control (\w+);|<[^>]*>|([^<]+)", markup)
    return "".join(chr(int(code, 16)) if code else html.unescape(text) for code, text in parts)


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(text=TEXTS)
@example(text="".join(sample.text for sample in samples()))
def test_coloured_spans_join_back_to_the_text_that_was_read(vocabulary, text):
    cut = spans(text, vocabulary)
    assert shown(coloured(cut, vocabulary)) == as_read(text, vocabulary)
    assert sum(span.size for span in cut) == vocabulary.count(text)


def test_a_character_of_several_tokens_is_one_span_with_its_count():
    gpt4 = load_vocabulary("bundled:cl100k_base")
    ok, family, flag = spans("ok👨‍👩‍👧🇩🇪", gpt4)
    assert (ok.text, family.text, flag.text) == ("ok", "👨‍👩‍👧", "🇩🇪")
    assert flag.size == len(flag.ids) == gpt4.count("🇩🇪") == 6
    assert 'data-size="6"' in coloured([flag], gpt4) and f'title="id {ok.ids[0]}"' in coloured([ok], gpt4)


def test_an_estimate_has_no_spans():
    assert spans("Hello", load_vocabulary(resolve("gemini-2.5-flash").vocabulary)) is None


@settings(deadline=None, derandomize=True, database=None)
@given(TEXTS, st.integers(4, 40))
def test_windows_cover_the_text(text, size):
    cut = [text[window] for window in windows(text, size)]
    assert "".join(cut) == text
    assert max(map(len, cut)) <= size


def test_a_window_splits_as_it_does_within_the_whole_text():
    o200k = load_vocabulary("bundled:o200k_base")
    text = "\n".join(sample.text for sample in samples()[:8])
    assert [span for window in windows(text, 300) for span in spans(text[window], o200k)] == spans(text, o200k)
