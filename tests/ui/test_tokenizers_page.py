import base64
import string

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import promptgauge as pg
from promptgauge.catalog import resolve
from promptgauge.tokenizers.samples import passage, samples
from promptgauge.tokenizers.tally import tokenizer_name
from tests.support.pages import Tab

ADD = "Hugging Face id or address, tiktoken encoding, or path"
LETTERS = ["<unk>", *string.ascii_letters, *string.digits, *string.punctuation]
IDS = {letter: number for number, letter in enumerate(LETTERS)}
LATIN_ONLY = {
    "bpe": lambda: models.BPE(IDS, [], unk_token="<unk>", fuse_unk=True),
    "dropping": lambda: models.BPE(IDS, []),
    "unigram": lambda: models.Unigram([(letter, -1.0) for letter in LETTERS], 0),
    "wordpiece": lambda: models.WordPiece(IDS, unk_token="<unk>", continuing_subword_prefix=""),
}


def add(tab, name):
    tab[ADD].set_value(str(name))
    return tab.click("Add")


@pytest.mark.slow
@pytest.mark.parametrize("kind", LATIN_ONLY)
def test_a_tokenizer_that_cannot_spell_a_text_is_marked_and_not_ranked_for_it(tmp_path, kind):
    tokenizer = Tokenizer(LATIN_ONLY[kind]())
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(tmp_path / "latin.json"))
    tab = add(Tab("tokenizers").set("Models", ["gpt-4o"]), tmp_path / "latin.json")
    assert "latin.json needs 10" in tab.set("Text", "Hello world").headline and 'class="unknown"' not in tab.text

    tab.set("Text", "a 今日は天気がいいので散歩に行きます")
    assert tab.headline.startswith("gpt-4o needs") and "latin" not in tab.headline
    assert "latin.json is not ranked: it has no tokens for 17 of the text's 19 characters" in tab.text
    assert 'class="unknown"' in tab.text
    row = [sample.language for sample in samples()].index("ja")
    ours, theirs = tab.charts[-1]["data"][1]["text"][2 * row : 2 * row + 2]
    assert ours.startswith("<b>") and theirs == "✕"
    assert tab.set("Models", tab["Models"].value[1:]).headline.startswith("No chosen tokenizer has tokens")


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://huggingface.co/Owner/Model-1.5B", "hf:Owner/Model-1.5B"),
        (" huggingface.co/Owner/Model/blob/main/tokenizer.json ", "hf:Owner/Model"),
        ("hf:https://hf.co/Owner/Model?library=transformers#usage", "hf:Owner/Model"),
        ("https://huggingface.co/gpt2/tree/main", "hf:gpt2"),
    ],
)
def test_a_hugging_face_address_is_a_name_that_a_request_cannot_use(address, name):
    assert tokenizer_name(address) == resolve(address).vocabulary == name
    with pytest.raises(pg.InputError):
        resolve(address, chosen=False)


def test_a_shared_dashboard_loads_no_tokenizer_by_its_address(monkeypatch):
    from promptgauge.ui.hosting import chosen_model

    monkeypatch.setenv("PROMPTGAUGE_READ_ONLY", "1")
    with pytest.raises(pg.InputError, match="loads no tokenizers by name"):
        chosen_model("https://huggingface.co/Owner/Model")
    assert not Tab("tokenizers").labelled(ADD)


def test_a_rank_file_is_added_and_a_missing_one_says_what_to_do(tmp_path):
    ranks = tmp_path / "bytes.tiktoken"
    ranks.write_text("".join(f"{base64.b64encode(bytes([byte])).decode()} {byte}\n" for byte in range(256)))
    tab = Tab("tokenizers").set("Models", ["gpt-4o"])
    assert "Check the path" in add(tab, tmp_path / "missing" / "tokenizer.json").text
    assert f"bytes.tiktoken needs {len(passage('de').encode())}" in add(tab, ranks).headline
    assert tab.set("Sample", "Russian")["Text"].value == passage("ru")
