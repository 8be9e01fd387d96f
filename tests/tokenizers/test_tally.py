import pytest
from pytest import approx

from promptgauge import InputError
from promptgauge.catalog import resolve
from promptgauge.tokenizers import wording
from promptgauge.tokenizers.disagreement import disagreements
from promptgauge.tokenizers.samples import passage, samples
from promptgauge.tokenizers.survey import survey
from promptgauge.tokenizers.tally import MAX_CHARACTERS, TextCount, records, tally, tokenizer_name, tokenizers_of
from promptgauge.vocab.content import describe


def tokenizers(*names):
    found, errors = tokenizers_of([resolve(name) for name in names])
    assert errors == []
    return found


def test_models_that_share_a_vocabulary_share_a_column_and_estimates_come_last():
    found = tokenizers("gemini-2.5-flash", "gpt-4o", "gpt-4", "gpt-5", "tiktoken:o200k_base")
    assert [[model.name for model in each.models] for each in found] == [
        ["gpt-4o", "gpt-5", "tiktoken:o200k_base"],
        ["gpt-4"],
        ["gemini-2.5-flash"],
    ]


def test_a_tokenizer_that_cannot_be_loaded_does_not_stop_the_others(tmp_path):
    found, errors = tokenizers_of([resolve(f"tiktoken:{tmp_path}/missing"), resolve("gpt-4o")])
    assert [each.name for each in found] == ["o200k"]
    assert "neither a file nor an encoding" in errors[0]


def test_a_tally_gives_the_count_its_ratios_and_each_known_cost():
    o200k, gemma = (
        tally("the" + " the" * 999, each) for each in tokenizers("gpt-4o", "tiktoken:o200k_base", "gemini-2.5-flash")
    )
    assert (o200k.low, o200k.tokens, o200k.high, o200k.characters_per_token) == (1000, 1000, 1000, 3.999)
    assert o200k.charges() == [("gpt-4o", approx(0.0025), approx(2.5))]
    assert gemma.low < gemma.tokens < gemma.high
    assert gemma.ratio_to(o200k) == gemma.tokens / 1000


def test_too_long_a_text_is_refused():
    with pytest.raises(InputError, match="Compare a part"):
        tally("a" * (MAX_CHARACTERS + 1), *tokenizers("gpt-4o"))


def test_the_cheapest_need_not_have_the_fewest_tokens():
    tallies = [tally(passage("ja"), each) for each in tokenizers("gpt-3.5-turbo", "gpt-4o")]
    assert wording.headline(tallies).startswith(f"gpt-4o needs {tallies[1].tokens} tokens for this text, the fewest.")
    assert wording.why_cheapest(tallies).startswith("gpt-3.5-turbo reads it most cheaply, with a price that makes up")


@pytest.mark.parametrize(
    ("low", "high", "doubted"), [(50, 90, False), (80, 104, True), (95, 125, True), (101, 131, False)]
)
def test_an_estimate_that_could_change_the_order_is_said_to(low, high, doubted):
    o200k, gemma = tokenizers("gpt-4o", "gemini-2.5-flash")
    said = wording.doubts([TextCount(o200k, 400, 100, 100, 100), TextCount(gemma, 400, (low + high) // 2, low, high)])
    assert (
        said == f"Which needs the fewest is not certain: the estimate is {low}–{high} for gemini-2.5-flash." * doubted
    )


def test_a_download_marks_an_estimate_and_leaves_an_unknown_cost_empty():
    tallies = [tally(passage("de"), each) for each in tokenizers("tiktoken:o200k_base", "gemini-2.5-flash")]
    exact, estimated = records(tallies)
    assert (exact["method"], exact["cost_usd"], estimated["method"]) == ("exact", None, "estimated")
    assert estimated["low"] < estimated["high"] and estimated["cost_usd"] > 0


def test_the_widest_disagreement_is_found_deep_in_a_long_text():
    filler = "".join(f"Line {number} of the plain English text that fills the page.\n" for number in range(2000))
    text = f"{filler}{passage('hi')[:30]}\n{filler}"
    widest = disagreements(text, tokenizers("gpt-4o", "gpt-4", "gemini-2.5-flash"))[0]
    assert "पुस्तकालय" in widest.text and text.startswith(widest.text, widest.start)
    assert set(widest.tokens) == {"o200k", "cl100k"} and widest.gap > 10
    assert disagreements("the same", tokenizers("gpt-4o", "gpt-4")) == []


def test_the_survey_shows_where_four_characters_a_token_fails():
    density = {row.sample.title: row.tallies[0].characters_per_token for row in survey(tokenizers("gpt-4"))}
    assert max(density["Japanese"], density["Base64"], density["Emoji"]) < 2 < 4 < density["English"]


def test_each_translation_is_in_its_language():
    translations = [sample for sample in samples() if sample.language]
    assert [describe(sample.text).language for sample in translations] == [sample.language for sample in translations]


@pytest.mark.parametrize(
    ("typed", "prefix"),
    [
        ("org/model", "hf:"),
        ("a/tokenizer.json", "hf:"),
        ("p50k_base", "tiktoken:"),
        ("a.tiktoken", "tiktoken:"),
        ("hf:gpt2", ""),
    ],
)
def test_a_typed_tokenizer_needs_no_prefix(typed, prefix):
    assert tokenizer_name(typed) == prefix + typed
