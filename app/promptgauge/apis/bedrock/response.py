"""A Bedrock Converse response. Its input figure leaves out the cache."""

from promptgauge.apis.responses.reported import FREE, Facts, add_to, by_label, read_figures
from promptgauge.apis.streams.signals import fields, string
from promptgauge.core.request import Json

USAGE = {
    "inputTokens": "input_tokens",
    "cacheReadInputTokens": "cache_read_tokens",
    "cacheReadInputTokenCount": "cache_read_tokens",
    "cacheWriteInputTokens": "cache_write_tokens",
    "cacheWriteInputTokenCount": "cache_write_tokens",
    "cacheDetails.5m": FREE,
    "cacheDetails.1h": "cache_write_1h_tokens",
    "outputTokens": "output_tokens",
    "totalTokens": "total",
    # The AI SDK spells its usage alike, but its input includes these reads.
    "cachedInputTokens": "included_reads",
    "reasoningTokens": "reasoning_tokens",
}


def recognises(body: Json) -> bool:
    return not body.keys().isdisjoint(("stopReason", "serviceTier", "performanceConfig"))


def describe(body: Json) -> Facts:
    facts = {"stop_reason": string(body, "stopReason")}
    tier = string(fields(body.get("serviceTier")), "type")
    if fields(body.get("performanceConfig")).get("latency") == "optimized":
        tier = "latency-optimized"
    if tier:
        facts["service_tier"] = tier
    return facts


def recognises_usage(usage: Json) -> bool:
    return "inputTokens" in usage or "outputTokens" in usage


def read_usage(usage: Json) -> Facts:
    facts = read_figures(usage | {"cacheDetails": by_label(usage.get("cacheDetails"), "ttl", "inputTokens")}, USAGE)
    if "input_tokens" in facts:
        add_to(facts, "input_tokens", "cache_read_tokens", "cache_write_tokens")
    add_to(facts, "cache_read_tokens", "included_reads")
    return facts
