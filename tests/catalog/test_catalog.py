import pytest

import promptgauge as pg
from promptgauge.catalog import known_models, resolve
from promptgauge.catalog.files import listings_in

HELLO = [{"role": "user", "content": "Hello there"}]


@pytest.fixture
def models_file(home):
    home.mkdir()
    return home / "models.toml"


@pytest.mark.parametrize(
    ("spelling", "model"),
    [
        ("gpt-4o-2024-08-06", "gpt-4o"),
        ("openai/GPT-4o-mini", "gpt-4o-mini"),
        ("azure/gpt-4.1", "gpt-4.1"),
        ("openai-gpt-4.1", "gpt-4.1"),
        ("ft:gpt-4o-mini-2024-07-18:acme::9x", "gpt-4o-mini"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("anthropic/claude-4.5-sonnet:thinking", "claude-sonnet-4-5"),
        ("projects/p/locations/l/publishers/google/models/gemini-2.5-flash-preview-05-20", "gemini-2.5-flash"),
        ("meta-llama/Llama-3.3-70B-Instruct", "llama-3.3-70b"),
        ("llama3.3:70b-instruct-q4_K_M", "llama-3.3-70b"),
        ("accounts/fireworks/models/llama-v3p1-8b-instruct", "llama-3.1-8b"),
        ("Qwen/Qwen3-235B-A22B-Instruct-2507-FP8", "qwen3-235b-a22b-instruct"),
        ("claude-opus-4-6@default", "claude-opus-4-6"),
        ("openai:gpt-4o", "gpt-4o"),
        ("google-gla:gemini-2.5-flash", "gemini-2.5-flash"),
        ("bedrock:us.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("mistral:mistral-large-latest", "mistral-large-latest"),
        ("mistral:7b", "mistral-7b"),
        ("azure/gpt-4o-mini-2024-07-18.ft-0e208cf33a6a466994aff31a08aba678-support", "gpt-4o-mini"),
        ("anthropic.claude-v2:1", "claude-2-1"),
        ("cohere.command-r-plus-v1:0", "command-r-plus"),
        ("nvidia/Llama-3_3-Nemotron-Super-49B-v1_5", "llama-3.3-nemotron-super-49b"),
        ("command-a-03-2025", "command-a"),
        ("MiniMaxAI/MiniMax-M2.5", "minimax-m2.5"),
        ("nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "nemotron-3-nano"),
    ],
)
def test_names_are_accepted_as_providers_and_gateways_spell_them(spelling, model):
    assert resolve(spelling).id == model


@pytest.mark.parametrize("name", ["gpt-4o-banana", "claude-sonet-4-5", "gpt-4.2", "gpt-4o-fp8", "llama-3.1", "ft:", ""])
def test_an_invented_name_is_an_error(name):
    with pytest.raises(pg.InputError, match="Unknown model"):
        resolve(name)


def test_a_near_miss_gets_a_suggestion():
    with pytest.raises(pg.InputError, match="Did you mean claude-sonnet-4-5"):
        resolve("claude-sonet-4-5")


def test_a_newer_version_gets_a_wider_range_a_warning_its_familys_limits_and_no_borrowed_price():
    known, newer = pg.count(HELLO, "claude-sonnet-5"), pg.count(HELLO, "claude-sonnet-9")
    assert newer.total == known.total
    assert newer.high - newer.low > known.high - known.low
    assert any("newer than any model measured" in warning for warning in newer.warnings)
    assert any("claude-sonnet-5-5's are assumed" in warning for warning in newer.warnings)
    assert (newer.room, newer.cost_usd) == (known.room, None)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"traits": {"layout": "gpt-5", "keep_reasoning": True}}, "keep_reasoning"),
        ({"traits": {"layout": "gpt5"}}, "layout cannot be 'gpt5'"),
        ({"traits": {"layout": "gpt-5", "message_margin": "2"}}, "message_margin cannot be '2'"),
        ({"traits": {"searches": True}}, "layout"),
        ({"traits": {"layout": "gpt-5"}, "widow": 5}, "widow"),
    ],
)
def test_a_mistake_in_a_shipped_row_is_an_error_on_loading(row, message):
    file = {"defaults": {"vocabulary": "bundled:o200k_base", "framing": "openai"}, "models": {"new": row}}
    with pytest.raises(ValueError, match=f"The row of new .*{message}"):
        list(listings_in(file))


def test_every_listed_model_counts():
    for model in known_models(only_chat=False):
        assert pg.count(HELLO, model.name).components["history"] > 0, model.name


@pytest.mark.parametrize("name", ["hf:someone/model", "tiktoken:/etc/hostname"])
def test_a_request_cannot_make_us_download_or_read_a_tokenizer(name):
    with pytest.raises(pg.InputError, match="choose it as the model"):
        pg.count({"model": name, "messages": HELLO})


def test_a_deployment_has_its_own_limit_and_price(models_file):
    entry = '[models.contracts]\nlike = "gpt-4o"\nwindow = 8192\nprice = { input = 2, output = 8.5 }'
    models_file.write_text(entry, encoding="utf-16")
    b = pg.count({"model": "contracts", "messages": HELLO})
    assert (b.total, b.room) == (pg.count(HELLO, "gpt-4o").total, 8192)
    assert b.cost_usd == pytest.approx(b.total * 2 / 1e6)


@pytest.mark.parametrize(("name", "framing"), [("command-r", "template"), ("phi-4", "template"), ("gpt-4o", "openai")])
def test_a_users_tokenizer_brings_its_template_where_the_catalog_has_only_a_typical_one(models_file, name, framing):
    models_file.write_text(f'[models."{name}"]\ntokenizer = "hf:/models/own"')
    assert (resolve(name).vocabulary, resolve(name).framing) == ("hf:/models/own", framing)


def test_an_entry_under_a_shipped_name_holds_for_all_its_spellings(models_file):
    models_file.write_text('version = 1\n[models."gpt-4.1"]\nwindow = 300000')
    assert resolve("openai/gpt-4.1-2025-04-14").window == 300_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[models.a\n", "not valid TOML"),
        ("version = 2", "Upgrade promptgauge"),
        ("[models.a]\nlimit = 5", "unknown key 'limit'"),
        ("[models.gpt-4.1]\nwindow = 5", "needs quotes"),
        ("[models.a]\nwindow = 5", "needs `like` or `tokenizer`"),
        ('[models.a]\nlike = "gpt-4o"\nwindow = "8k"', "whole number"),
        ('[models.a]\nlike = "gpt-4o"\nprice = { input = 1 }', "both input and output"),
    ],
)
def test_a_fault_in_the_users_file_is_named(models_file, content, message):
    models_file.write_text(content)
    with pytest.raises(pg.InputError, match=message):
        resolve("a")
