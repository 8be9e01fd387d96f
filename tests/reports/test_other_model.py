import json
from datetime import datetime

import pytest

import promptgauge as pg
from promptgauge.core.examples import examples
from promptgauge.store import opening as store
from tests.support.usage_rows import log_of, parts

SONNET, OPUS = "claude-sonnet-4-5", "claude-opus-4-7"


def used(tokens, model=SONNET, **columns):
    known = {"requests": 1, "language": "en", "content_type": "prose", "message_count": 1, **parts(history=tokens)}
    return {
        "model": model,
        "time": datetime(2026, 9, 1),
        "input_tokens": tokens,
        "output_tokens": 0,
        **known,
        **columns,
    }


def moved(rows, model):
    (row,) = log_of(rows).cost(as_model=model)
    return row


def test_on_its_own_model_every_kind_of_row_costs_what_it_did():
    kinds = [
        {"cache_read_tokens": 600, "output_tokens": 900, "reasoning_tokens": 300},
        {"cache_write_tokens": 800, "cache_write_1h_tokens": 200, "web_searches": 2},
        {"batch": True},
        {"input_tokens": 250_000},
        {"input_tokens": 900_000, "requests": 30, "system_tokens": None},
    ]
    log = log_of([used(1000, **kind, feature=str(at)) for at, kind in enumerate(kinds)])
    for row in log.cost(by="feature", as_model=SONNET):
        assert [row[f"as_{name}_usd"] for name in ("cost", "low", "high")] == pytest.approx([row["cost_usd"]] * 3)
        assert (row["as_input_tokens"], row["as_price_effect_usd"]) == (row["input_tokens"], 0)


def test_the_tokenizers_effect_is_apart_from_the_prices_and_the_log_is_unchanged():
    log = log_of([used(100_000, output_tokens=10_000)])
    with store.open_store(log.home) as connection:
        before = connection.revision()
    (row,) = log.cost(as_model=OPUS)
    growth = row["as_input_tokens"] / 100_000
    assert 1.28 < growth < 1.4
    assert (row["cost_usd"], row["as_price_effect_usd"]) == pytest.approx((0.45, 0.30))
    assert row["as_tokenizer_effect_usd"] == pytest.approx(0.75 * (growth - 1), rel=0.001)
    assert row["as_low_usd"] < row["as_cost_usd"] == pytest.approx(0.75 * growth, rel=0.001)
    with store.open_store(log.home) as connection:
        assert connection.revision() == before


def test_the_language_and_the_kind_of_content_decide_the_ratio():
    contents = {"en": {}, "ja": {"language": "ja"}, "code": {"language": None, "content_type": "code"}}
    log = log_of([used(100_000, feature=name, **content) for name, content in contents.items()])
    tokens = {row["feature"]: row["as_input_tokens"] for row in log.cost(by="feature", as_model=OPUS)}
    assert tokens["ja"] < 105_000 < tokens["code"] < 125_000 < tokens["en"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["agent", "rag"])
@pytest.mark.parametrize(("source", "target"), [("gpt-4o", OPUS), (OPUS, "gpt-4o"), (SONNET, "gemini-2.5-flash")])
def test_a_recorded_request_comes_near_its_full_count_on_the_other_model(name, source, target):
    request, log = json.loads(examples()[name].request) | {"model": source}, pg.UsageLog()
    log.record(request, {"usage": {"prompt_tokens": pg.count(request).total, "completion_tokens": 0}})
    (row,) = log.cost(as_model=target)
    share = pg.count(request, target).total / row["as_input_tokens"]
    assert row["as_low_usd"] <= row["as_cost_usd"] * share <= row["as_high_usd"]
    assert share == pytest.approx(1, abs=0.15)


def test_a_prefix_below_the_other_models_minimum_is_not_cached():
    log = log_of([used(5000, cache_read_tokens=cached, feature=str(cached)) for cached in (2000, 4500)])
    costs = {row["feature"]: row["as_cost_usd"] for row in log.cost(by="feature", as_model="claude-haiku-4-5")}
    assert costs == pytest.approx({"2000": 0.005, "4500": 0.00095})


def test_a_request_that_grows_past_a_threshold_pays_the_long_context_rate():
    row = moved([used(190_000, "gpt-4o", language=None, content_type="code")], "gemini-2.5-pro")
    assert row["as_input_tokens"] > 200_000
    assert row["as_cost_usd"] == pytest.approx(row["as_input_tokens"] * 2.5e-6, rel=0.001)


def test_requests_that_would_no_longer_fit_are_counted():
    rows = [used(100_000), used(190_000), used(135_000, max_output=16_000), used(9_000_000, requests=100)]
    assert moved(rows, "gpt-4o")["as_over_limit"] == 2


def test_rows_with_usage_alone_get_a_wider_range():
    bare = {"model": SONNET, "input_tokens": 100_000, "feature": "bare"}
    rows = {row["feature"]: row for row in log_of([used(100_000), bare]).cost(by="feature", as_model=OPUS)}
    widths = {name: row["as_high_usd"] / row["as_low_usd"] for name, row in rows.items()}
    assert widths["bare"] > widths[None] > 1
    assert (rows["bare"]["as_usage_only"], rows[None]["as_usage_only"]) == (1, 0)


def test_unpriced_rows_embeddings_and_failures_are_each_accounted_for():
    rows = [
        used(1000, "mystery"),
        used(1000, "text-embedding-3-small"),
        {"model": SONNET, "status": "error"},
        used(1000),
    ]
    log = log_of(rows)
    (row,) = log.cost(as_model="gpt-4o")
    pieces = ("cost_usd", "as_price_effect_usd", "as_tokenizer_effect_usd", "as_unpriced_before_usd")
    assert sum(row[name] for name in pieces) == pytest.approx(row["as_cost_usd"])
    assert row["as_unchanged"] == 1
    assert log.cost(as_model="gpt-4o", model="nothing")[0]["as_cost_usd"] is None


def test_only_units_that_the_log_has_are_noted():
    log = log_of([used(5000, feature="plain"), used(5000, cache_write_tokens=4000, feature="writes")])
    assert [row["as_with_cost_note"] for row in log.cost(by="feature", as_model="gpt-5")] == [1, 0]
    assert log.summary(as_model="gpt-5", feature="plain")[0]["other_model"]["notes"] == []


def test_a_model_with_no_price_is_refused(home):
    home.mkdir(exist_ok=True)
    (home / "models.toml").write_text('version = 1\n[models.mine]\ntokenizer = "hf:someone/model"\n')
    with pytest.raises(pg.InputError, match="No price is known for mine"):
        pg.UsageLog().cost(as_model="mine")
