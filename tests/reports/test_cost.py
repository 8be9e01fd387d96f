from datetime import datetime

import pytest

import promptgauge as pg
from tests.support.usage_rows import log_of

MILLION = 1_000_000


def used(input_tokens, output_tokens=0, **columns):
    """On gpt-4o, at $2.50 a million in, $1.25 from the cache and $10 out."""
    usage = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    return {"model": "gpt-4o", "time": datetime(2026, 3, 1), "status": "ok", **usage, **columns}


def test_cost_is_the_providers_usage_with_the_estimates_claims_beside_it():
    log = log_of([used(MILLION, estimated_tokens=900_000, app_estimate=500_000), used(0, MILLION)])
    (row,) = log.cost()
    assert row["cost_usd"] == pytest.approx(12.5)
    assert (row["estimated_requests"], row["estimated_usd"], row["estimated_gap"]) == pytest.approx((1, 2.25, -0.1))
    assert (row["app_estimate_usd"], row["app_estimate_gap"]) == pytest.approx((1.25, -0.5))


def test_cache_savings_are_the_uncached_price_less_the_cost():
    (row,) = log_of([used(MILLION, cache_read_tokens=800_000)]).cost()
    assert (row["cost_usd"], row["cache_savings_usd"]) == pytest.approx((1.5, 1.0))


def test_a_model_with_no_price_is_unpriced_and_never_free():
    log = log_of([used(MILLION), used(MILLION, model="mystery"), {"model": "gpt-4o", "status": "error"}])
    known, unknown = log.cost(by="model")
    assert (known["requests"], known["unpriced"], known["per_request_usd"]) == (2, 0, 2.5)
    assert (unknown["model"], unknown["cost_usd"], unknown["unpriced"]) == ("mystery", None, 1)


def test_a_document_costs_the_sum_of_its_requests():
    log = log_of(
        [
            used(MILLION, document="a", customer="x"),
            used(MILLION, document="a", customer="x"),
            used(400_000, document="b", customer="x"),
            used(400_000, document="partly unpriced", customer="y"),
            used(400_000, document="partly unpriced", customer="y", model="mystery"),
            used(40_000),
        ]
    )
    (total,) = log.cost()
    assert (total["documents"], total["per_document_mean_usd"], total["per_document_p95_usd"]) == pytest.approx(
        (2, 3.0, 4.8)
    )
    assert [(row["customer"], row["documents"]) for row in log.cost(by="customer")] == [("x", 2), ("y", 0), (None, 0)]
    assert log.cost(by="document")[0]["document"] == "a"


def test_a_row_of_totals_counts_as_its_requests():
    (row,) = log_of([used(100_000, requests=50)]).cost()
    assert (row["requests"], row["per_request_usd"]) == pytest.approx((50, 0.005))


def test_the_gap_to_an_invoice_is_a_share_of_the_invoice():
    log = log_of([used(MILLION)])
    assert log.cost(invoice=5)[0]["invoice_gap"] == pytest.approx(-0.5)
    for impossible in (0, -1, float("nan")):
        with pytest.raises(pg.InputError, match="above 0"):
            log.cost(invoice=impossible)


def test_a_models_spellings_are_one_row_and_a_fine_tune_is_another():
    names = ["gpt-4o", "GPT-4o", "gpt-4o-2024-08-06", "openai/gpt-4o", "ft:gpt-4o-2024-08-06:acme::a1", "Mystery"]
    log = log_of([used(1000, model=name, estimated_tokens=1000) for name in names])
    for rows in (log.cost(by="model"), log.risk(by="model"), log.shares(by="model"), log.drift()):
        assert {row["model"]: row["requests"] for row in rows} == {"gpt-4o": 4, names[4]: 1, "Mystery": 1}
    assert {row["logged_model"] for row in log.cost(by="logged_model")} == set(names)
