"""Where a host states what it billed, that is the cost."""

import pytest

from promptgauge.catalog import prices, resolve, user_models
from promptgauge.core.response import Response, Usage

USAGE = Usage(input_tokens=10_000, cache_read_tokens=4000, output_tokens=1000)


def cost(model, provider=None, stated=0.123, **options):
    return prices.price(Response(model=model, usage=USAGE, stated_cost_usd=stated), provider=provider, **options)


@pytest.mark.parametrize(
    ("model", "provider", "source"),
    [
        ("sonar", None, "Perplexity's bill"),
        ("sonar", "openai", "Perplexity's bill"),
        ("grok-4", None, "xAI's bill"),
        ("openai/gpt-4o", "openrouter", "OpenRouter's bill"),
        ("openrouter/acme/unheard-of", None, "OpenRouter's bill"),
    ],
)
def test_the_hosts_figure_is_the_cost(model, provider, source):
    billed = cost(model, provider)
    assert (float(billed.usd), billed.source, billed.note) == (pytest.approx(0.123), source, None)


@pytest.mark.parametrize(("model", "provider"), [("gpt-4o", None), ("qwen-plus", None), ("grok-4", "azure")])
def test_a_logs_own_estimate_is_not(model, provider):
    assert cost(model, provider) == cost(model, provider, stated=None)


def test_the_users_own_price_and_another_model_overrule_the_bill(home):
    assert cost("grok-4", requested=resolve("gpt-4o")).source == "OpenAI"
    home.mkdir(exist_ok=True)
    user_models.path().write_text('[models."grok-4"]\nprice = { input = 1, output = 10 }')
    assert float(cost("grok-4").usd) == 0.02


def test_the_bill_is_divided_and_varied_in_the_lists_proportions():
    listed, billed = cost("grok-4", stated=None), cost("grok-4")
    assert billed.output_usd / billed.usd == pytest.approx(listed.output_usd / listed.usd)
    uncached = cost("grok-4", usage=Usage(input_tokens=10_000, output_tokens=1000))
    assert uncached.usd == pytest.approx(billed.uncached_usd)
