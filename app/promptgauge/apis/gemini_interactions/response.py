"""An interaction of Gemini's Interactions API."""

from promptgauge.apis.gemini.response import add_parts, by_modality, modality_spellings
from promptgauge.apis.responses.reported import FREE, Facts, by_label, read_figures
from promptgauge.apis.streams.signals import each, string
from promptgauge.core.request import Json

USAGE = {
    "total_input_tokens": "input_tokens",
    "initial_input_tokens": FREE,
    "total_tool_use_tokens": "tool_tokens",
    "total_cached_tokens": "cache_read_tokens",
    "total_output_tokens": "output_tokens",
    "total_thought_tokens": "reasoning_tokens",
    "total_tokens": "total",
    "grounding_tool_count.google_search": "web_searches",
    **modality_spellings(
        prompt="input_tokens_by_modality",
        tools="tool_use_tokens_by_modality",
        cache="cached_tokens_by_modality",
        answer="output_tokens_by_modality",
    ),
}


def recognises(body: Json) -> bool:
    return body.get("object") == "interaction" or ("status" in body and ("steps" in body or "outputs" in body))


def describe(body: Json) -> Facts:
    status = string(body, "status")
    is_pending = status in ("queued", "in_progress")
    facts: Facts = {"stop_reason": None if is_pending else status, "is_pending": is_pending}
    if status == "failed":
        facts["error"] = " ".join(string(error, "message") for error in each(body.get("errors"))) or status
    return facts


def recognises_usage(usage: Json) -> bool:
    return "total_input_tokens" in usage or "total_output_tokens" in usage


def read_usage(usage: Json) -> Facts:
    lists = {key: by_modality(value, "tokens") for key, value in usage.items() if str(key).endswith("_by_modality")}
    lists["grounding_tool_count"] = by_label(usage.get("grounding_tool_count"), "type", "count")
    return add_parts(read_figures(usage | lists, USAGE))
