"""Our cost of every recorded usage body, against genai-prices' own reading of it and against the stated costs."""

import json
import lzma
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest

from promptgauge.apis.responses.reading import read_response
from promptgauge.catalog import prices

WHEN = datetime(2026, 12, 1, 12, tzinfo=UTC)
MAKERS = {
    "api.openai.com": "openai",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "gemini",
    "aiplatform.googleapis.com": "google",
    "bedrock-runtime.amazonaws.com": "aws",
    "api.x.ai": "x-ai",
    "api.mistral.ai": "mistral",
    "api.deepseek.com": "deepseek",
    "api.perplexity.ai": "perplexity",
}
FLAVOURS = {"openai-chat": "chat", "openai-responses": "responses", "anthropic-messages": "anthropic"}


@pytest.fixture(scope="module")
def recorded(shared):
    rows = []
    for name in ("text", "media", "opaque"):
        with lzma.open(shared / "recorded" / f"{name}.jsonl.xz", "rt") as lines:
            rows += [
                {key: row[key] for key in ("id", "host", "api", "model", "usage")} for row in map(json.loads, lines)
            ]
    return rows


def ours(row, provider):
    """By the list, whatever the host states."""
    response = replace(read_response({"usage": row["usage"]}), stated_cost_usd=None)
    return prices.price(response, row["model"], provider=provider, time=WHEN)


def theirs(row, usage=None, model=None):
    """None where genai-prices cannot read the usage, or has no price."""
    provider, usage = MAKERS[row["host"]], usage or row["usage"]
    for flavour in (FLAVOURS.get(row["api"], "default"), "default"):
        try:
            body = {"usage": usage, "usageMetadata": usage}
            read = genai_prices.extract_usage(body, provider_id=provider, api_flavor=flavour).usage
            cost = genai_prices.calc_price(
                read, model or row["model"], provider_id=provider, genai_request_timestamp=WHEN
            )
        except (ValueError, LookupError, AttributeError):  # the last for a modality sent as a number
            continue
        return cost.total_price
    return None


def corrected(row):
    """What genai-prices misses in this body, and its figure once that is put right."""
    usage, cost = row["usage"], theirs(row)
    apart = [entry for entry in usage.get("iterations") or [] if entry["type"] != "message"]
    if apart:
        assert usage["input_tokens"] == sum(it["input_tokens"] for it in usage["iterations"] if it["type"] == "message")
        return "iterations outside the totals", cost + sum(theirs(row, entry, entry.get("model")) for entry in apart)
    if usage.get("trafficType") == "ON_DEMAND_FLEX":
        return "the flex tier", cost / 2
    if usage.get("prompt_audio_seconds"):  # it lists $0.24 an hour, and does not read the seconds
        return "seconds of audio left out", cost + usage["prompt_audio_seconds"] * Decimal("0.24") / 3600
    if usage.get("num_cached_tokens"):  # it reads the same figure under its newer name
        renamed = usage | {"prompt_tokens_details": {"cached_tokens": usage["num_cached_tokens"]}}
        return "Mistral's cache reads priced as plain input", theirs(row, renamed)
    audio = [(usage.get(f"{side}_tokens_details") or {}).get("audio_tokens", 0) for side in ("prompt", "completion")]
    if row["model"].startswith("gpt-4o-audio-preview"):  # $40 and $80 a million, where text is $2.50 and $10
        return "audio priced as text", cost + (audio[0] * Decimal("37.5") + audio[1] * 70) / 10**6
    return "", cost


def is_close(figure, wanted):
    return abs(float(figure) - float(wanted)) <= 0.01 * float(wanted)


def test_every_first_party_body_agrees_with_genai_prices_or_shows_it_wrong(recorded):
    found, wrong = Counter(), []
    for row in recorded:
        if row["host"] not in MAKERS:
            continue
        cost, reference = ours(row, MAKERS[row["host"]]), theirs(row)
        if reference is None:
            found["genai-prices has no figure"] += 1
        elif cost and is_close(cost.usd, reference):
            found["agree"] += 1
        elif cost and is_close(cost.usd, (correction := corrected(row))[1]):
            found[correction[0]] += 1
        else:
            wrong.append((row["model"], cost and (cost.usd, cost.note), reference, row["usage"]))
    print(dict(found))
    assert wrong == []
    assert found["agree"] > 5900


def test_no_first_party_usage_field_is_unclassified(recorded):
    bodies = [{"model": row["model"], "usage": row["usage"]} for row in recorded if row["host"] in MAKERS]
    assert {path for body in bodies for path in read_response(body).unread} == set()


@pytest.mark.parametrize(
    ("host", "provider", "floor"),
    [("openrouter.ai", "openrouter", 0.8), ("api.x.ai", "x-ai", 1), ("api.perplexity.ai", "perplexity", 0)],
)
def test_agreement_with_the_costs_that_hosts_state(recorded, host, provider, floor):
    pairs = [
        (ours(row, provider), read_response(row["usage"]).stated_cost_usd, row)
        for row in recorded
        if row["host"] == host
    ]
    stated = [pair for pair in pairs if pair[1]]
    priced = [pair for pair in stated if pair[0]]
    apart = [(cost, usd, row) for cost, usd, row in priced if not is_close(cost.usd, usd)]
    totals = sum(float(cost.usd) for cost, _, _ in priced), sum(usd for _, usd, _ in priced)
    print(host, f"{len(priced) - len(apart)} of {len(priced)} agree, {len(stated) - len(priced)} unpriced; {totals}")
    assert len(priced) == len(stated) >= 50
    assert len(priced) - len(apart) >= floor * len(stated)
    assert all(cost.note for cost, _, _ in apart)
    for _, usd, row in stated:  # with no provider given, since the usage or the model shows it
        if provider != "openrouter" or "is_byok" in row["usage"]:
            assert float(prices.price(read_response(row["usage"]), row["model"]).usd) == pytest.approx(usd)
