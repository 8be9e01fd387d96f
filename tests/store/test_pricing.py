from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from pytest import approx

from promptgauge.catalog import prices, resolve
from promptgauge.core import response
from tests.support.exchanges import stored
from tests.support.usage_rows import log_of

DAY = datetime(2026, 9, 1)
MILLION = {"input_tokens": 1_000_000, "output_tokens": 0, "time": DAY}


def test_a_long_request_moves_tier_as_a_whole():
    usage = {"input_tokens": 300_000, "cache_read_tokens": 200_000, "output_tokens": 1000}
    log_of([{"model": "gpt-5.4", "time": DAY, **usage}])
    assert stored("cost_usd") == [(approx(0.6225),)]


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-5.4", "o3", "claude-sonnet-4-5", "gemini-2.5-pro"])
def test_the_database_the_catalog_and_genai_prices_agree(model):
    cases = [
        (time, {"input_tokens": size, "cache_read_tokens": size // 4, "output_tokens": 500})
        for size in (1000, 199_999, 200_001, 272_001)
        for time in (datetime(2025, 5, 1), DAY)
    ]
    log_of([{"model": model, "time": time, **usage} for time, usage in cases])
    for (time, usage), (*_, usd) in zip(cases, stored("input_tokens, time, cost_usd"), strict=True):
        when = time.replace(tzinfo=UTC)
        assert usd == approx(float(calc_price(Usage(**usage), model, genai_request_timestamp=when).total_price))
        assert usd == approx(float(prices.cost(resolve(model), response.Usage(**usage), time=when).usd))


def test_each_row_is_priced_at_its_own_date():
    log_of([MILLION | {"model": "o3", "time": time} for time in (datetime(2025, 5, 1), DAY)])
    assert stored("time, cost_usd") == [(datetime(2025, 5, 1), approx(10)), (DAY, approx(2))]


def test_a_batch_with_no_listed_rate_costs_half_and_says_so():
    log_of([MILLION | {"model": "gpt-4o", "batch": True}])
    assert stored("cost_usd, batch_assumed") == [(approx(1.25), True)]


@pytest.mark.parametrize(
    ("row", "usd"),
    [
        ({"model": "GPT-4o"}, approx(2.5)),
        ({"model": "text-embedding-3-small"}, approx(0.02)),
        ({"model": "gpt-oss-120b", "provider": "ollama"}, None),
        ({"model": "mystery"}, None),
    ],
)
def test_a_price_is_found_by_name_or_is_unknown(row, usd):
    log_of([MILLION | row])
    assert stored("cost_usd") == [(usd,)]


def test_own_prices_reprice_what_is_stored(home):
    log_of([MILLION | {"model": "gpt-4o"}, MILLION | {"model": "mystery"}])
    (home / "models.toml").write_text(
        '[models."gpt-4o"]\nprice = { input = 1, output = 1 }\n[models.mystery]\nprice = { input = 7, output = 1 }\n'
    )
    assert stored("cost_usd") == [(approx(1),), (approx(7),)]
    (home / "models.toml").unlink()
    assert stored("cost_usd") == [(approx(2.5),), (None,)]


def test_a_billed_call_without_a_cache_saves_exactly_nothing():
    usage = {"model": "sonar-pro", "time": DAY, "input_tokens": 100_000, "output_tokens": 100}
    log_of([usage | {"logged_cost_usd": cents / 1000} for cents in range(1, 40)])
    assert stored("DISTINCT price_source, uncached_cost_usd - cost_usd") == [("Perplexity's bill", 0)]
