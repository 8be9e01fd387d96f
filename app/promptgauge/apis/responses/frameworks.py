"""The results of LangChain and pydantic-ai, as objects or dumped. One that took several calls is their sum."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from promptgauge.apis.responses.bodies import joined, usage_facts
from promptgauge.apis.responses.reported import FREE, Facts, add_to, read_figures, to_response
from promptgauge.apis.streams.signals import each, fields, first, string
from promptgauge.core.request import Json
from promptgauge.core.response import USAGE_UNITS, Iteration, Response, Usage, total_usage
from promptgauge.core.times import read_time

_MAX_CALLS = 10_000
_LANGCHAIN_TIERS = ("priority", "flex")  # its OpenAI package puts the tier into the names of the details
_LANGCHAIN = {
    "input_tokens": "input_tokens",
    "input_token_details.audio": "input_audio_tokens",
    "input_token_details.cache_read": "cache_read_tokens",
    "input_token_details.cache_creation": "cache_write_tokens",
    "input_token_details.ephemeral_5m_input_tokens": "short_writes",
    "input_token_details.ephemeral_1h_input_tokens": "cache_write_1h_tokens",
    "output_tokens": "output_tokens",
    "output_token_details.audio": "output_audio_tokens",
    "output_token_details.reasoning": "reasoning_tokens",
    "total_tokens": "total",
    **{f"input_token_details.{tier}_cache_read": "cache_read_tokens" for tier in _LANGCHAIN_TIERS},
    **{f"input_token_details.{tier}_cache_creation": "cache_write_tokens" for tier in _LANGCHAIN_TIERS},
    **{f"output_token_details.{tier}_reasoning": "reasoning_tokens" for tier in _LANGCHAIN_TIERS},
    **{f"{side}_token_details.{tier}": FREE for side in ("input", "output") for tier in _LANGCHAIN_TIERS},
}
# It names its units as genai-prices does, and so do we.
_PYDANTIC_AI = {
    **{name: name for name in USAGE_UNITS},
    "output_reasoning_tokens": "reasoning_tokens",
    "audio_seconds": "input_audio_seconds",
    **dict.fromkeys(("details", "requests", "tool_calls", "cache_write_5m_tokens", "input_tool_tokens"), FREE),
    **dict.fromkeys(("input_text_tokens", "output_text_tokens", "cache_text_read_tokens"), FREE),
    **{f"input_{kind}_tool_tokens": FREE for kind in ("text", "audio", "image", "video")},
}


def read_result(result: Any) -> Response | None:
    """Read a framework's result or its bare usage. None for anything else."""
    if not isinstance(result, dict) and hasattr(result, "new_messages"):  # a run of pydantic-ai
        messages = [fields(message) for message in result.new_messages()]
        return _summed([_pydantic_ai(message) for message in messages if message.get("kind") == "response"])
    body = fields(result)
    if body.get("kind") == "response" and "parts" in body:
        return _pydantic_ai(body)
    if "details" in body and "cache_read_tokens" in body:
        return _spread(_pydantic_ai({"usage": body}), body.get("requests"))
    if "response_metadata" in body or "input_tokens" in fields(body.get("usage_metadata")):
        return _langchain(body)
    if _is_langchain_usage(body):
        return _langchain({"usage_metadata": body})
    if "raw" in body and "parsed" in body:  # with_structured_output(include_raw=True)
        return read_result(body["raw"])
    if isinstance(body.get("generations"), list):
        return _summed([_langchain(message) for message in _generated(body["generations"])])
    if "messages" in body and "usage" not in body:
        return _summed([_langchain(message) for message in _latest_answers(each(body["messages"]))])
    return None


def _is_langchain_usage(usage: Json) -> bool:
    """Whether usage is LangChain's. OpenAI's Realtime API has the same keys, but its details end in `_tokens`."""
    if "input_token_details" not in usage and "output_token_details" not in usage:
        return False
    details = fields(usage.get("input_token_details")) | fields(usage.get("output_token_details"))
    return details.keys().isdisjoint(("text_tokens", "audio_tokens", "cached_tokens"))


def _langchain(message: Json) -> Response:
    about = fields(message.get("response_metadata"))
    described = {
        "id": string(about, "id") or string(message, "id"),
        "model": string(about, "model_name", "model", "model_id"),
        "provider": "ollama" if about.get("model_provider") == "ollama" else None,
        "service_tier": string(about, "service_tier"),
        "stop_reason": string(about, "finish_reason", "stop_reason", "stopReason", "done_reason"),
    }
    # The provider's own usage, where it is kept, has units that LangChain's lacks.
    reported = usage_facts(fields(first(about, "token_usage", "usage")))
    if "input_tokens" not in reported:
        reported = read_figures(fields(message.get("usage_metadata")), _LANGCHAIN)
        if not reported.get("cache_write_tokens"):  # which is 0 where the lifetimes are given
            add_to(reported, "cache_write_tokens", "short_writes", "cache_write_1h_tokens")
    return to_response(joined(described, reported))


def _generated(generations: list[Any]) -> list[Json]:
    """Pick the first candidate for each prompt, since each of them repeats the call's usage."""
    prompts = generations if generations and isinstance(generations[0], list) else [generations]
    return [fields(candidates[0].get("message")) for candidates in map(each, prompts) if candidates]


def _latest_answers(messages: list[Json]) -> list[Json]:
    """Pick the answers since the last question. An agent's state also holds earlier ones, logged in their time."""
    asked = [place for place, message in enumerate(messages) if message.get("type") == "human"]
    return [message for message in messages[asked[-1] if asked else 0 :] if message.get("type") == "ai"]


def _pydantic_ai(message: Json) -> Response:
    facts: Facts = {
        "id": string(message, "provider_response_id"),
        "model": string(message, "model_name"),
        "provider": string(message, "pricing_provider", "provider_name"),
        "service_tier": string(fields(message.get("provider_details")), "service_tier"),
        "stop_reason": string(message, "finish_reason"),
    }
    with suppress(ValueError):
        facts["time"] = read_time(message.get("timestamp"))
    reported = read_figures(fields(message.get("usage")), _PYDANTIC_AI)
    is_known = reported.get("input_tokens") or reported.get("output_tokens")  # both are 0 where it got no usage
    return to_response(facts | reported if is_known else facts)


def _spread(total: Response, calls: Any) -> Response:
    """Take a run's bare usage as so many calls of the mean size, since a sum could pass for one long request."""
    if not (isinstance(calls, int) and 1 < calls <= _MAX_CALLS):
        return total
    mean = Usage(**{name: figure // calls for name, figure in total.usage.reported().items()})
    return replace(total, iterations=(Iteration("call", None, mean),) * (calls - 1))


def _summed(calls: list[Response]) -> Response | None:
    """Add calls up as one response.

    The last call stands for all, and the others are its iterations, so that each is priced by its own size.
    """
    if not calls:
        return None
    *earlier, last = calls
    iterations = [Iteration("call", call.model, call.answer_usage) for call in earlier]
    return replace(
        last,
        usage=total_usage(call.usage for call in calls),
        iterations=(*iterations, *(iteration for call in calls for iteration in call.iterations)),
        unread=tuple(dict.fromkeys(path for call in calls for path in call.unread)),
    )
