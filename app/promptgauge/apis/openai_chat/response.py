"""An OpenAI chat completion, with what LiteLLM and compatible hosts add to its usage."""

from promptgauge.apis.anthropic.response import terms
from promptgauge.apis.responses.reported import FREE, Facts, add_to, read_figures, stated_cost
from promptgauge.apis.streams.signals import each, string
from promptgauge.core.request import Json

USAGE = {
    "prompt_tokens": "input_tokens",
    "prompt_tokens_details.text_tokens": FREE,
    "prompt_tokens_details.audio_tokens": "input_audio_tokens",
    "prompt_tokens_details.image_tokens": "input_image_tokens",
    "prompt_tokens_details.video_tokens": "input_video_tokens",
    "prompt_tokens_details.cached_tokens": "cache_read_tokens",
    "prompt_tokens_details.cache_write_tokens": "cache_write_tokens",
    "prompt_tokens_details.cache_write_tokens_details.ttl_30m_tokens": FREE,
    "prompt_tokens_details.cache_write_tokens_details.ttl_12h_tokens": "cache_write_12h_tokens",
    "completion_tokens": "output_tokens",
    "completion_tokens_details.text_tokens": FREE,
    "completion_tokens_details.audio_tokens": "output_audio_tokens",
    "completion_tokens_details.image_tokens": "output_image_tokens",
    "completion_tokens_details.reasoning_tokens": "reasoning_tokens",
    "completion_tokens_details.accepted_prediction_tokens": FREE,
    "completion_tokens_details.rejected_prediction_tokens": FREE,
    "total_tokens": "total",
    # LiteLLM
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
    "prompt_tokens_details.cache_creation_tokens": "cache_write_tokens",
    "prompt_tokens_details.cache_creation_token_details.ephemeral_5m_input_tokens": FREE,
    "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens": "cache_write_1h_tokens",
    "cache_creation.ephemeral_5m_input_tokens": FREE,
    "cache_creation.ephemeral_1h_input_tokens": "cache_write_1h_tokens",
    "prompt_tokens_details.web_search_requests": "web_searches",
    "server_tool_use.web_search_requests": "web_searches",
    "server_tool_use.web_fetch_requests": FREE,
    # OpenRouter
    "server_tool_use_details.web_search_requests": "web_searches",
    "server_tool_use_details.tool_calls_requested": FREE,
    "server_tool_use_details.tool_calls_executed": FREE,
    # DeepSeek, Mistral, Moonshot, Cerebras and Together
    "prompt_cache_hit_tokens": "cache_read_tokens",
    "prompt_cache_miss_tokens": FREE,
    "num_cached_tokens": "cache_read_tokens",
    "prompt_audio_seconds": "input_audio_seconds",
    "cached_tokens": "cache_read_tokens",
    "image_tokens": "input_image_tokens",
    "reasoning_tokens": "reasoning_tokens",
    # Perplexity
    "citation_tokens": "output_citation_tokens",
    "num_search_queries": "web_searches",
}


def recognises(body: Json) -> bool:
    return "choices" in body


def describe(body: Json) -> Facts:
    choices = each(body.get("choices"))
    facts: Facts = {"stop_reason": string(choices[0] if choices else body, "finish_reason", "stop_reason")}
    if body.get("system_fingerprint") == "fp_ollama":  # which draws its ids from a thousand numbers
        facts |= {"id": None, "provider": "ollama"}
    return facts


def recognises_usage(usage: Json) -> bool:
    return usage.get("prompt_tokens") is not None or usage.get("completion_tokens") is not None


def read_usage(usage: Json) -> Facts:
    facts = read_figures(usage, USAGE)
    if facts.get("input_audio_seconds"):  # Mistral bills audio by its length, and its prompt leaves those tokens out
        facts.pop("input_audio_tokens", None)
    if "input_audio_seconds" in facts:  # though its total has them
        facts.pop("total", None)
    if "output_citation_tokens" in facts:  # Perplexity, whose completion holds neither
        add_to(facts, "output_tokens", "reasoning_tokens", "output_citation_tokens")
        facts.pop("total", None)
    return facts | terms(usage) | gateway_facts(usage)


def gateway_facts(usage: Json) -> Facts:
    """Read the cost that a host states, and tell OpenRouter by a field that only it has."""
    return {"stated_cost_usd": stated_cost(usage), "provider": "openrouter" if "is_byok" in usage else None}
