"""An OpenAI Response. Its hosted tools are billed by the call, which its usage does not show."""

from promptgauge.apis.openai_chat.response import gateway_facts
from promptgauge.apis.responses.reported import FREE, Facts, read_figures
from promptgauge.apis.streams.signals import each, fields, string
from promptgauge.core.request import Json

USAGE = {
    "input_tokens": "input_tokens",
    "input_tokens_details.text_tokens": FREE,
    "input_tokens_details.audio_tokens": "input_audio_tokens",
    "input_tokens_details.image_tokens": "input_image_tokens",
    "input_tokens_details.cached_tokens": "cache_read_tokens",
    "input_tokens_details.cache_write_tokens": "cache_write_tokens",
    "input_tokens_details.cache_write_tokens_details.ttl_30m_tokens": FREE,
    "input_tokens_details.cache_write_tokens_details.ttl_12h_tokens": "cache_write_12h_tokens",
    "output_tokens": "output_tokens",
    "output_tokens_details.text_tokens": FREE,
    "output_tokens_details.audio_tokens": "output_audio_tokens",
    "output_tokens_details.image_tokens": "output_image_tokens",
    "output_tokens_details.reasoning_tokens": "reasoning_tokens",
    "total_tokens": "total",
    # The Realtime API
    "input_token_details.text_tokens": FREE,
    "input_token_details.audio_tokens": "input_audio_tokens",
    "input_token_details.image_tokens": "input_image_tokens",
    "input_token_details.cached_tokens": "cache_read_tokens",
    "input_token_details.cached_tokens_details.text_tokens": FREE,
    "input_token_details.cached_tokens_details.audio_tokens": "cache_audio_read_tokens",
    "input_token_details.cached_tokens_details.image_tokens": "cache_image_read_tokens",
    "output_token_details.text_tokens": FREE,
    "output_token_details.audio_tokens": "output_audio_tokens",
    # Codex's transcripts
    "cached_input_tokens": "cache_read_tokens",
    "cache_write_input_tokens": "cache_write_tokens",
    "reasoning_output_tokens": "reasoning_tokens",
    # xAI
    "context_details": FREE,
    "num_server_side_tools_used": FREE,
    "server_side_tool_usage_details.web_search_calls": "web_searches",
    "server_side_tool_usage_details.x_search_calls": "social_searches",
    "server_side_tool_usage_details.code_interpreter_calls": "code_executions",
    "server_side_tool_usage_details.file_search_calls": "storage_searches",
    "server_side_tool_usage_details.mcp_calls": FREE,
    # Other hosts
    "output_tokens_details.thinking_tokens": "reasoning_tokens",
    "reasoning_tokens": "reasoning_tokens",
    "input_tokens_details.cache_read_input_tokens": "cache_read_tokens",
    "tool_calls_details.search_web.invocation": "web_searches",
}
_BILLED_CALLS = {
    "web_search_call": "web_searches",
    "file_search_call": "storage_searches",
    "code_interpreter_call": "code_executions",
}
_FREE_ACTIONS = ("open_page", "find", "find_in_page")  # of a web search


def recognises(body: Json) -> bool:
    return body.get("object") == "response" or isinstance(body.get("output"), list) or "incomplete_details" in body


def describe(body: Json) -> Facts:
    facts: Facts = {
        "stop_reason": string(fields(body.get("incomplete_details")), "reason"),
        "is_background": bool(body.get("background")),
        "is_pending": body.get("status") in ("queued", "in_progress"),
        "cache_miss_reason": string(fields(body.get("prompt_cache_diagnostics")), "reason"),
    }
    for item in each(body.get("output")):
        kind = string(item, "type")
        if kind == "image_generation_call":  # billed at the rates of an image model that the response need not name
            facts["unread"] = (kind,)
        elif kind in _BILLED_CALLS and string(fields(item.get("action")), "type") not in _FREE_ACTIONS:
            facts[_BILLED_CALLS[kind]] = facts.get(_BILLED_CALLS[kind], 0) + 1
    billed = fields(fields(body.get("tool_usage")).get("web_search")).get("num_requests")
    if isinstance(billed, int) and billed >= 0:
        facts["web_searches"] = billed
    return facts


def recognises_usage(usage: Json) -> bool:
    return "input_tokens" in usage or "output_tokens" in usage


def read_usage(usage: Json) -> Facts:
    return read_figures(usage, USAGE) | gateway_facts(usage)
