"""An Anthropic message. Its input figure leaves out the cache, and its totals leave out some iterations."""

from promptgauge.apis.responses.reported import FREE, Facts, add_to, read_figures, stated_cost, to_usage
from promptgauge.apis.streams.signals import each, fields, string
from promptgauge.core.request import Json
from promptgauge.core.response import Iteration, total_usage

USAGE = {
    "input_tokens": "input_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
    "cache_creation.ephemeral_5m_input_tokens": FREE,
    "cache_creation.ephemeral_1h_input_tokens": "cache_write_1h_tokens",
    "output_tokens": "output_tokens",
    "output_tokens_details.thinking_tokens": "reasoning_tokens",
    "output_tokens_details.reasoning_tokens": "reasoning_tokens",
    "server_tool_use.web_search_requests": "web_searches",
    "server_tool_use.web_fetch_requests": FREE,
    "total_tokens": "total",  # which only others add, and whose input may then include the cache
    "iterations": FREE,  # read below
}
_OWN_KEYS = frozenset(
    {"cache_read_input_tokens", "cache_creation_input_tokens", "cache_creation", "server_tool_use"}
    | {"iterations", "service_tier", "speed", "inference_geo"}
)


def recognises(body: Json) -> bool:
    return body.get("type") == "message" or ("stop_reason" in body and "choices" not in body)


def describe(body: Json) -> Facts:
    miss = fields(fields(body.get("diagnostics")).get("cache_miss_reason"))
    return {"stop_reason": string(body, "stop_reason"), "cache_miss_reason": string(miss, "type")}


def recognises_usage(usage: Json) -> bool:
    if usage.get("prompt_tokens") is not None:  # LiteLLM's, which has some of these keys too
        return False
    return ("input_tokens" in usage or "output_tokens" in usage) and not usage.keys().isdisjoint(_OWN_KEYS)


def read_usage(usage: Json) -> Facts:
    facts = _figures(usage) | terms(usage) | {"stated_cost_usd": stated_cost(usage)}
    entries = each(usage.get("iterations"))
    served_by = next((string(entry, "model") for entry in entries if entry.get("type") == "fallback_message"), None)
    apart = tuple(
        Iteration(string(entry, "type"), string(entry, "model") or None, to_usage(_figures(entry)))
        for entry in entries
        if _is_billed_apart(entry, served_by)
    )
    if apart:
        facts.pop("total", None)
        facts |= total_usage([to_usage(facts), *(iteration.usage for iteration in apart)]).reported()
    return facts | {"iterations": apart, "model": served_by}


def terms(usage: Json) -> Facts:
    """Read the tier and the region, which LiteLLM passes on under the same names."""
    region = string(usage, "inference_geo")
    return {
        "service_tier": "fast" if usage.get("speed") == "fast" else string(usage, "service_tier"),
        "region": None if region == "not_available" else region,
    }


def _figures(usage: Json) -> Facts:
    facts = read_figures(usage, USAGE)
    if "input_tokens" in facts:
        add_to(facts, "input_tokens", "cache_read_tokens", "cache_write_tokens")
    return facts


def _is_billed_apart(entry: Json, served_by: str | None) -> bool:
    """Whether the totals leave out an iteration that is billed.

    The totals hold the messages of the model that answered. One that declined is billed only if it wrote.
    """
    if entry.get("type") not in ("message", "fallback_message"):
        return True
    has_declined = served_by is not None and string(entry, "model") not in ("", served_by)
    return has_declined and bool(entry.get("output_tokens"))
