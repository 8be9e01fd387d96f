"""A bound on a request's tokens from its size alone, which is several times quicker than even reading the request."""

import json
from typing import Any, NamedTuple

from promptgauge.catalog.calibration import Calibration, RequestShape
from promptgauge.core.request import Json

# Text has fewer tokens than bytes, but for the markers that some vocabularies add.
_TOKENS_PER_BYTE = 1.25
_OBJECT_BYTES = 24  # for the framing of a message or a block
_TEMPLATE_TOKENS = 600  # such as a model's default system prompt
_TOOL_PREAMBLE_TOKENS = 1000

_CONVERSATION = ("messages", "input", "contents", "system", "systemInstruction", "system_instruction")
# A conversation with any other field may hold a file, whose size says nothing of its tokens.
_TEXT_FIELDS = frozenset(
    """role content parts type text name id status phase refusal annotations cache_control ttl thinking signature
    thought thoughtSignature reasoning reasoning_content summary encrypted_content tool_calls function functionCall
    functionResponse tool_call_id tool_use_id call_id output result is_error title context citations""".split()  # noqa: SIM905
)
_ARGUMENTS = frozenset({"input", "arguments", "args", "response"})
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")


class SizeBound(NamedTuple):
    tokens: float  # that the count is under
    max_output: int


def size_bound(body: Json, calibration: Calibration | None) -> SizeBound | None:
    """Bound a body of text and the caller's own tools. None for any other."""
    settings = {key: value for key, value in body.items() if key not in _CONVERSATION}
    holders = [body, *(body[key] for key in ("generationConfig", "generation_config") if body.get(key))]
    try:
        if any(tool.get("type", "custom") not in ("function", "custom") for tool in body.get("tools") or ()):
            return None
        text = json.dumps(settings)
        size = len(text) * (1 + text.count('"$ref"'))  # some providers write a definition out at each use
        size += _bytes([body.get(key) for key in _CONVERSATION])
        max_output = max([0, *(holder.get(key) or 0 for holder in holders for key in _OUTPUT_LIMITS)])
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    has_tools = "tools" in body or "schema" in text.lower()
    tokens = round(size * _TOKENS_PER_BYTE) + _TEMPLATE_TOKENS + has_tools * _TOOL_PREAMBLE_TOKENS
    corrected = [
        each.total(RequestShape(tokens, size // _OBJECT_BYTES, has_tools, content)) * (1 + each.spread)
        for each in (calibration.corrections.values() if calibration else ())
        for content in ("", *each.ratios)
    ]
    return SizeBound(max([tokens, *corrected]), max_output)


def _bytes(value: Any) -> int:
    """Measure part of a conversation. Raises ValueError for what may not be text."""
    kind = type(value)
    if kind is str:  # normalising can turn one character into many, so those beyond ASCII weigh more
        return len(value) if value.isascii() else 3 * len(value.encode()) - 2 * len(value)
    if kind is list:
        return sum(map(_bytes, value))
    if kind is not dict:
        return len(json.dumps(value))
    size = _OBJECT_BYTES
    for key, item in value.items():
        if key in _TEXT_FIELDS:
            size += _bytes(item)
        elif key in _ARGUMENTS:
            size += len(json.dumps(item))
        elif item is not None:
            raise ValueError(key)
    return size
