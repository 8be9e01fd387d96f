"""OpenAI Chat Completions chunks, with what compatible hosts add to them."""

from collections.abc import Iterator

from promptgauge.apis.streams.signals import (
    Delta,
    Ended,
    Opened,
    Signal,
    Uncounted,
    as_json,
    each,
    fields,
    index,
    reported,
    string,
    unclassified,
)
from promptgauge.core.request import Json

# The keys of a delta that are read below, repeat those, or hold nothing that the model wrote.
_KNOWN = frozenset(
    {"content", "refusal", "reasoning_content", "reasoning", "tool_calls", "function_call", "audio"}
    | {"reasoning_details", "thinking_blocks", "provider_specific_fields", "extra_content", "reasoning_opaque"}
    | {"role", "name", "index", "channel", "token_id", "annotations", "executed_tools", "parsed"}
)
_KNOWN_IN_CHOICE = frozenset(
    {"delta", "message", "text", "finish_reason", "native_finish_reason", "stop_reason", "matched_stop", "error"}
    | {"logprobs", "token_ids", "usage", "content_filter_results", "content_filter_offsets", "provider_specific_fields"}
)
_KNOWN_IN_PART = {"type", "text", "thinking", "reference_ids", "signature"}
_KNOWN_IN_CALL = {"id", "type", "function", "custom", "extra_content", "provider_specific_fields"}
_KNOWN_IN_FUNCTION = {"name", "arguments", "input", "parsed_arguments"}


def matches(event: Json) -> bool:
    return "choices" in event or event.get("type") == "chunk" or event.get("object") == "chat.completion.chunk"


def read(event: Json) -> Iterator[Signal]:
    if event.get("type") == "chunk":  # the SDK's helper, whose other events repeat what its chunks say
        event = fields(event.get("chunk"))
    yield Opened(string(event, "model"), event)
    choices = each(event.get("choices"))
    for choice in choices:
        number = index(choice)
        # A whole response has a message, and the older Completions API has bare text.
        delta = choice.get("delta", choice.get("message"))
        yield from _deltas({"content": choice.get("text")} if delta is None else fields(delta), number)
        yield from unclassified(choice, _KNOWN_IN_CHOICE)
        if reason := string(choice, "finish_reason"):
            yield Ended(reason, number)
    if usage := event.get("usage") or fields(event.get("x_groq")).get("usage"):
        yield from reported(usage)
        if not choices and fields(usage).get("completion_tokens"):
            yield Ended()


def _deltas(delta: Json, choice: int) -> Iterator[Signal]:
    # OpenRouter sends its reasoning twice, so only the first spelling counts.
    if thinking := string(delta, "reasoning_content", "reasoning"):
        yield Delta("thinking", thinking, choice)
    if text := string(delta, "content", "refusal"):
        yield Delta("text", text, choice)
    for part in each(delta.get("content")):  # Mistral's reasoning models
        for thought in each(part.get("thinking")):
            yield Delta("thinking", string(thought, "text"), choice)
        yield Delta("text", string(part, "text"), choice)
        yield from unclassified(part, _KNOWN_IN_PART)
    if audio := fields(delta.get("audio")):
        yield Delta("other", string(audio, "transcript"), choice)
        if audio.get("data"):
            yield Uncounted("audio")
    yield from unclassified(delta, _KNOWN)
    calls = each(delta.get("tool_calls"))
    if delta.get("function_call"):
        calls = [{"function": delta["function_call"]}]
    for position, call in enumerate(calls):
        function = fields(call.get("function") or call.get("custom"))
        arguments = as_json(function.get("arguments") or function.get("input"))
        yield Delta("call", arguments, choice, index(call, default=position), string(function, "name"))
        yield from unclassified(call, _KNOWN_IN_CALL)
        yield from unclassified(function, _KNOWN_IN_FUNCTION)
