import pytest
import tiktoken

from promptgauge import InputError, count
from promptgauge.catalog import resolve, shipped
from promptgauge.counting import wording
from tests.catalog.test_sdk_names import UNPUBLISHED

MODELS = [model for model in shipped.models() if model.maker == "OpenAI" and model.purpose == "chat"]


def test_encodings_agree_with_tiktokens_lookup():
    compared = 0
    for model in MODELS:
        try:
            encoding = tiktoken.encoding_name_for_model(model.id)
        except KeyError:
            continue
        assert model.vocabulary == f"bundled:{encoding}", model.id
        compared += 1
    assert compared >= 60


def test_every_model_that_has_a_public_price_finds_it():
    unpriced = [model.id for model in MODELS if count("Hi", model=model.id).cost_usd is None]
    assert set(unpriced) - UNPUBLISHED == {"gpt-oss-safeguard-120b"}


@pytest.mark.parametrize(
    ("name", "window", "input_cap", "output_cap"),
    [
        ("gpt-3.5-turbo-0125", 16_385, None, 4_096),
        ("gpt-3.5-turbo-0613", 4_096, None, None),
        ("gpt-4-0613", 8_192, None, None),
        ("gpt-4-32k-0613", 32_768, None, None),
        ("gpt-4-1106-preview", 128_000, None, 4_096),
        ("gpt-4o-2024-05-13", 128_000, None, 4_096),
        ("gpt-4o-2024-08-06", 128_000, None, 16_384),
        ("gpt-4.1-nano", 1_047_576, None, 32_768),
        ("o4-mini", 200_000, None, 100_000),
        ("gpt-5", 400_000, 272_000, 128_000),
        ("gpt-5.2-chat-latest", 128_000, None, 16_384),
        ("gpt-5.4-mini", 400_000, 272_000, 128_000),
        ("gpt-5.5", 1_050_000, None, 128_000),
        ("gpt-5.6", 1_050_000, 922_000, 128_000),
        ("gpt-oss-20b", 131_072, None, None),
    ],
)
def test_limits_are_the_documented_ones(name, window, input_cap, output_cap):
    model = resolve(name)
    assert (model.window, model.input_cap, model.output_cap, model.newer) == (window, input_cap, output_cap, False)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("azure/gpt-35-turbo", "gpt-3.5-turbo"),
        ("openai/gpt-5.2-20251211", "gpt-5.2"),
        ("openrouter/openai/o4-mini-high", "o4-mini"),
        ("openai.gpt-5.6-luna", "gpt-5.6-luna"),
        ("openai.gpt-oss-120b-1:0", "gpt-oss-120b"),
        ("gpt-oss:20b", "gpt-oss-20b"),
        ("ft:gpt-4o-mini-2024-07-18:acme::abc123", "gpt-4o-mini"),
    ],
)
def test_hosts_spellings_find_their_model(name, row):
    assert resolve(name).id == row


@pytest.mark.parametrize("name", ["gpt-5.7", "gpt-6", "gpt-6-astra", "gpt-6.1-sol"])
def test_a_later_version_is_framed_like_the_latest_and_says_so(name):
    latest, newer = count("Hello", model="gpt-5.6"), count("Hello", model=name)
    assert newer.total == latest.total
    assert newer.high > latest.high
    assert wording.method(newer) == "modelled on an earlier model"


def test_a_later_version_has_the_caps_of_its_own_size():
    assert (resolve("gpt-7").input_cap, resolve("gpt-7-mini").input_cap) == (922_000, 272_000)


@pytest.mark.parametrize("name", ["gpt-4o-banana", "gpt-6-banana", "gpt-4.7", "gpt-5.3-mini", "o2", "gpt-oss-7b"])
def test_an_invented_name_is_an_error(name):
    with pytest.raises(InputError, match="Unknown model"):
        resolve(name)
