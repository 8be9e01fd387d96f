"""A Gemini response: camelCase on the wire, and snake_case in its SDK. Its totals leave out the thoughts."""

import re
from functools import lru_cache
from typing import Any

from promptgauge.apis.responses.reported import FREE, Facts, add_to, read_figures
from promptgauge.apis.streams.signals import each, fields, first, string
from promptgauge.core.request import Json

_NUMBERED = {"1": "text", "2": "image", "3": "video", "4": "audio", "5": "document"}  # as Vertex may send them
_TIERS = {"1": "standard", "on_demand": "standard", "traffic_type_unspecified": "", "unspecified": ""}


def modality_spellings(*, prompt: str, tools: str, cache: str, answer: str) -> dict[str, str]:
    """Spell out the four lists of tokens by modality. A document's pages are billed as images."""
    spellings: dict[str, str] = {}
    for path, name in {prompt: "input_{}", tools: "tool_{}", cache: "cache_{}_read", answer: "output_{}"}.items():
        spellings |= {f"{path}.text": FREE, f"{path}.modality_unspecified": FREE}
        spellings |= {f"{path}.{kind}": f"{name.format(kind)}_tokens" for kind in ("audio", "image", "video")}
    return spellings


USAGE = {
    "promptTokenCount": "input_tokens",
    "toolUsePromptTokenCount": "tool_tokens",
    "cachedContentTokenCount": "cache_read_tokens",
    "candidatesTokenCount": "output_tokens",
    "thoughtsTokenCount": "reasoning_tokens",
    "totalTokenCount": "total",
    "totalTokens": "input_tokens",  # from the count endpoint
    "totalBillableCharacters": FREE,
    "trafficType": FREE,
    **modality_spellings(
        prompt="promptTokensDetails",
        tools="toolUsePromptTokensDetails",
        cache="cacheTokensDetails",
        answer="candidatesTokensDetails",
    ),
}
_OWN_KEYS = frozenset(
    {"promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount", "totalTokens", "trafficType"}
    | {"prompt_token_count", "candidates_token_count", "thoughts_token_count", "traffic_type"}
)


def recognises(body: Json) -> bool:
    return not body.keys().isdisjoint(("candidates", "usageMetadata", "usage_metadata", "promptFeedback"))


def describe(body: Json) -> Facts:
    candidates = each(body.get("candidates"))
    facts: Facts = {
        "id": first(body, "responseId", "response_id", "id"),
        "model": first(body, "modelVersion", "model_version", "model"),
        "time": first(body, "createTime", "create_time", "created", "created_at"),
        "stop_reason": string(candidates[0] if candidates else body, "finishReason", "finish_reason"),
    }
    if "gemma" in str(facts["model"]):  # an open model, whose name alone would be priced at another host's rate
        facts["provider"] = "gemini"
    searches = sum(len(_queries(candidate)) for candidate in candidates)
    if searches:  # until Gemini 3, a grounded prompt was billed once however many searches it took
        facts["web_searches"] = 1 if re.search(r"gemini-[12]\.", str(facts["model"])) else searches
    return facts


def recognises_usage(usage: Json) -> bool:
    return not _OWN_KEYS.isdisjoint(usage) and "inputTokens" not in usage


def read_usage(usage: Json) -> Facts:
    usage = {_camel(key): value for key, value in usage.items()}
    lists = {key: by_modality(value, "tokenCount", "token_count") for key, value in usage.items() if "Details" in key}
    facts = add_parts(read_figures(usage | lists, USAGE))
    tier = (string(usage, "serviceTier", "trafficType") or str(usage.get("trafficType") or "")).lower()
    return facts | {"service_tier": _TIERS.get(tier, tier.removeprefix("on_demand_"))}


def by_modality(items: Any, *figure: str) -> Json:
    """Turn a list of tokens by modality into a mapping."""
    tokens: Json = {}
    for item in each(items):
        label = string(item, "modality").lower() or _NUMBERED.get(str(item.get("modality")), "text")
        label, count = "image" if label == "document" else label, first(item, *figure)
        is_more = isinstance(count, int) and isinstance(tokens.get(label), int)
        tokens[label] = tokens[label] + count if is_more else count
    return tokens


def add_parts(facts: Facts) -> Facts:
    """Make the totals include the thoughts and the tools' prompts."""
    add_to(facts, "output_tokens", "reasoning_tokens")
    if "input_tokens" in facts:
        add_to(facts, "input_tokens", "tool_tokens")
    elif facts.get("total", 0) > facts.get("output_tokens", 0):  # a stream's last event may leave the prompt out
        facts["input_tokens"] = facts["total"] - facts.get("output_tokens", 0)
    for kind in ("audio", "image", "video"):
        add_to(facts, f"input_{kind}_tokens", f"tool_{kind}_tokens")
    return facts


def _queries(candidate: Json) -> set[str]:
    grounding = fields(first(candidate, "groundingMetadata", "grounding_metadata"))
    queries = first(grounding, "webSearchQueries", "web_search_queries")
    return {str(query) for query in queries if query} if isinstance(queries, list) else set()


@lru_cache(maxsize=256)
def _camel(key: object) -> str:
    return re.sub(r"_([a-z])", lambda found: found[1].upper(), str(key))
