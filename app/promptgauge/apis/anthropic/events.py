"""Anthropic Messages events. The SDK's helper adds others, such as `text`, that repeat these."""

from collections.abc import Iterator

from promptgauge.apis.streams.signals import (
    Delta,
    Ended,
    Opened,
    Signal,
    Uncounted,
    as_json,
    fields,
    index,
    reported,
    string,
    unclassified,
    unknown,
)
from promptgauge.core.request import Json

# Blocks and deltas that are read below, or hold nothing that the model wrote as text.
_KNOWN = frozenset(
    {"", "text", "thinking", "redacted_thinking", "compaction", "container_upload", "fallback", "mcp_tool_listing"}
    | {"text_delta", "thinking_delta", "input_json_delta", "citations_delta", "signature_delta", "compaction_delta"}
)
_KNOWN_IN_DELTA = {"type", "text", "thinking", "partial_json", "content", "citation", "signature", "encrypted_content"}


def matches(event: Json) -> bool:
    return string(event, "type").startswith(("message_", "content_block_"))


def read(event: Json) -> Iterator[Signal]:
    match event["type"]:
        case "content_block_delta":
            delta = fields(event.get("delta"))
            yield from _content(delta, index(event))
            if string(delta, "type") in _KNOWN:
                yield from unclassified(delta, _KNOWN_IN_DELTA)
        case "content_block_start":
            block = fields(event.get("content_block"))
            if string(block, "type").endswith("tool_use"):
                yield Delta("call", as_json(block.get("input")), call=index(event), name=string(block, "name"))
            elif string(block, "type").endswith("tool_result"):
                yield Delta("result", "")
            else:
                yield from _content(block, index(event))
        case "message_start":
            message = fields(event.get("message"))
            yield Opened(string(message, "model"), message)
            yield from reported(message.get("usage"), is_opening=True)
        case "message_delta":
            yield from reported(event.get("usage"))
            yield Ended(string(fields(event.get("delta")), "stop_reason"))
        case "message_stop":
            yield Ended()
        case other if other != "content_block_stop":
            yield Uncounted(other)


def _content(content: Json, position: int) -> Iterator[Signal]:
    kind = string(content, "type")
    if kind not in _KNOWN:
        yield from unknown(kind, content)
    elif text := string(content, "text"):
        yield Delta("text", text)
    elif thinking := string(content, "thinking"):
        yield Delta("thinking", thinking)
    elif arguments := string(content, "partial_json"):
        yield Delta("call", arguments, call=position)
    elif summary := string(content, "content"):
        yield Delta("other", summary)
    elif content.get("citation"):
        yield Delta("citation", "")
