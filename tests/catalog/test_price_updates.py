"""`promptgauge models update`, against a server on loopback."""

import json
from datetime import UTC, datetime

import pytest

import promptgauge as pg
from promptgauge.catalog import price_updates, prices, resolve
from promptgauge.catalog.logged_names import provider_at
from promptgauge.catalog.price_lists import SELF_HOSTED
from promptgauge.cli.models import update
from promptgauge.core.errors import ProviderError
from promptgauge.core.response import Response, Usage
from promptgauge.counting.wording import shared_warnings
from tests.support.loopback import Reply, loopback

MILLI = Usage(input_tokens=1000)


def price_list(**rates):
    models = [
        {"id": name, "match": {"equals": name}, "prices": {"input_mtok": usd, "output_mtok": 5 * usd}}
        for name, usd in ((name.replace("_", "-"), usd) for name, usd in rates.items())
    ]
    return [{"id": "anthropic", "name": "Anthropic", "api_pattern": "https://api.anthropic.com", "models": models}]


def download(reply):
    with loopback(lambda call: reply) as server:
        update(server.url)


def rate(model):
    cost = prices.cost(resolve(model), MILLI)
    return cost and float(cost.usd * 1000)


def test_a_download_prices_new_models_and_changed_ones_and_leaves_the_rest(capsys):
    assert (rate("claude-opus-9"), rate("claude-haiku-4-5")) == (None, 1)
    assert "`promptgauge models update`" in shared_warnings([pg.count("Hello", "claude-opus-9")])[-1]
    download(price_list(claude_opus_9=7, claude_haiku_4_5=0.8))
    assert [rate(name) for name in ("claude-opus-9", "claude-haiku-4-5", "gpt-4o")] == [7, 0.8, 2.5]
    said = "".join(capsys.readouterr())
    assert "New: anthropic/claude-opus-9." in said
    assert "Changed: anthropic/claude-haiku-4-5." in said


def test_a_list_that_brings_its_own_units_is_read():
    from genai_prices.data_units import unit_data

    download({"units": unit_data, "providers": price_list(claude_opus_9=7)})
    assert rate("claude-opus-9") == 7


@pytest.mark.parametrize(
    "reply",
    [
        Reply(price_list(claude_opus_9=1), status=503),
        Reply(b"<html>Sign in to the network</html>"),
        Reply(json.dumps(price_list(claude_opus_9=1)).encode()[:-20]),
        Reply(b"[" * 100_000),
        [],
        {"error": "Try later"},
        {"units": 1, "providers": []},
        [{"id": "anthropic"}],
        price_list(),
        price_list(claude_opus_9=-1),
        price_list(claude_opus_9=float("nan")),
        price_list(claude_opus_9="x"),
    ],
)
def test_a_failed_or_malformed_download_changes_nothing(reply):
    download(price_list(claude_opus_9=7))
    before = price_updates.path().read_bytes()
    with pytest.raises(ProviderError, match="The prices are unchanged"):
        download(reply)
    assert (price_updates.path().read_bytes(), rate("claude-opus-9")) == (before, 7)


def test_a_server_that_is_gone_changes_nothing():
    with loopback(lambda call: []) as server:
        pass
    with pytest.raises(ProviderError, match="cannot be fetched"):
        update(server.url)
    assert not price_updates.path().exists()


def test_an_upgraded_genai_prices_comes_before_an_earlier_download():
    download(price_list(claude_opus_9=7, claude_haiku_4_5=0.8))
    file = json.loads(price_updates.path().read_text())
    price_updates.path().write_text(json.dumps({**file, "genai_prices": "0.1"}))
    assert (rate("claude-opus-9"), rate("claude-haiku-4-5")) == (7, 1)


def test_a_damaged_file_is_named_and_the_next_update_mends_it():
    download(price_list(claude_opus_9=7))
    price_updates.path().write_text("{")
    with pytest.raises(pg.InputError, match=r"prices\.json cannot be used"):
        rate("gpt-4o")
    download(price_list(claude_opus_9=6))
    assert rate("claude-opus-9") == 6


def test_the_edition_changes_only_with_the_list():
    editions = [prices.edition()]
    for usd in (7, 7, 6):
        download(price_list(claude_opus_9=usd))
        editions.append(prices.edition())
    assert editions[0] != editions[1] == editions[2] != editions[3]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://api.openai.com/v1/", ("openai", None)),
        ("https://eu.api.openai.com/v1", ("openai", "eu")),
        ("https://europe-west4-aiplatform.googleapis.com/", ("google", "europe-west4")),
        ("https://aiplatform.us.rep.googleapis.com/", ("google", "us")),
        ("https://aiplatform.googleapis.com/", ("google", None)),
        ("https://api.groq.com/openai/v1", ("groq", None)),
        ("http://localhost:8000/v1", (None, None)),
    ],
)
def test_an_address_shows_its_provider_and_region(address, expected):
    assert provider_at(address) == expected


@pytest.mark.parametrize(
    ("model", "region", "month", "times"),
    [
        ("gpt-5.4", "eu", 4, 1.1),
        ("gpt-6.2-sol", "us", 12, 1.1),
        ("gpt-5.2", "eu", 12, 1),
        ("gemini-3.5-flash", "europe-west4", 7, 1.1),
        ("gemini-3.5-flash", "europe-west4", 6, 1),
        ("gemini-3.5-flash", "global", 7, 1),
        ("gemini-2.5-flash", "europe-west4", 7, 1),
    ],
)
def test_regional_surcharges(model, region, month, times):
    when = datetime(2026, month, 1, tzinfo=UTC)
    there, anywhere = (prices.price(Response(model=model, usage=MILLI, region=at, time=when)) for at in (region, None))
    assert float(there.usd / anywhere.usd) == times
    assert (there.note is None) == (times == 1)


def test_a_model_on_the_users_own_server_has_no_sellers_price():
    response = Response(model="meta-llama/Llama-3.3-70B-Instruct", usage=MILLI)
    assert prices.price(response) is not None
    assert prices.price(response, provider=SELF_HOSTED) is None
