"""Gemini's chunks: camelCase on the wire, and snake_case in its SDK. Most carry the usage so far."""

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
    first,
    index,
    reported,
    string,
)
from promptgauge.core.request import Json

_KEYS = ("candidates", "usageMetadata", "usage_metadata", "promptFeedback")
# The keys of a part that are read below, or hold nothing that the model wrote; in lower case, without underscores.
_KNOWN_PARTS = frozenset(
    {"text", "thought", "thoughtsignature", "functioncall", "toolcall", "executablecode", "audiotranscription"}
    | {"functionresponse", "toolresponse", "codeexecutionresult", "mediaresolution", "mediaprocessing"}
)


def matches(event: Json) -> bool:
    return any(key in event for key in _KEYS)


def read(event: Json) -> Iterator[Signal]:
    yield Opened(string(event, "modelVersion", "model_version"), event)
    for candidate in each(event.get("candidates")):
        choice = index(candidate)
        for part in each(fields(candidate.get("content")).get("parts")):
            yield from _part(part, choice)
        if reason := string(candidate, "finishReason", "finish_reason"):
            yield Ended(reason, choice)
    if reason := string(fields(first(event, "promptFeedback", "prompt_feedback")), "blockReason", "block_reason"):
        yield Ended(reason)
    yield from reported(first(event, "usageMetadata", "usage_metadata"))


def _part(part: Json, choice: int) -> Iterator[Signal]:
    if call := fields(first(part, "functionCall", "function_call", "toolCall", "tool_call")):
        yield Delta("call", as_json(call.get("args")), choice, name=string(call, "name", "toolType", "tool_type"))
    code = fields(first(part, "executableCode", "executable_code"))
    if text := string(part, "text") or string(code, "code"):
        yield Delta("thinking" if part.get("thought") else "text", text, choice)
    if spoken := string(fields(first(part, "audioTranscription", "audio_transcription")), "text"):
        yield Delta("other", spoken, choice)
    for key, value in part.items():
        plain = str(key).replace("_", "").lower() if value else "text"
        if plain not in _KNOWN_PARTS and not plain.endswith("metadata"):
            yield Uncounted(key)
