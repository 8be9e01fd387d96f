"""Gemini's chunks: camelCase on the wire, and snake_case in its SDK. Most carry the usage so far."""

import json
import re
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
    unclassified,
)
from promptgauge.core.request import Json

_KEYS = ("candidates", "usageMetadata", "usage_metadata", "promptFeedback")
# The keys of a part that are read below, or hold nothing that the model wrote; in lower case, without underscores.
_KNOWN_PARTS = frozenset(
    {"text", "thought", "thoughtsignature", "functioncall", "toolcall", "executablecode", "audiotranscription"}
    | {"functionresponse", "toolresponse", "codeexecutionresult", "mediaresolution", "mediaprocessing"}
)
_KNOWN_IN_CALL = {"id", "name", "args", "toolType", "tool_type", "partialArgs", "partial_args"}
_LAST_KEY = re.compile(r"""([^.\['"\]$]+)['"\]]*(?:\[0\])*$""")  # of a JSON path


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
    if (call := first(part, "functionCall", "function_call", "toolCall", "tool_call")) is not None:
        yield from _call(fields(call), choice)
    code = fields(first(part, "executableCode", "executable_code"))
    if text := string(part, "text") or string(code, "code"):
        yield Delta("thinking" if part.get("thought") else "text", text, choice)
    if spoken := string(fields(first(part, "audioTranscription", "audio_transcription")), "text"):
        yield Delta("other", spoken, choice)
    for key, value in part.items():
        plain = str(key).replace("_", "").lower() if value else "text"
        if plain not in _KNOWN_PARTS and not plain.endswith("metadata"):
            yield Uncounted(key)


def _call(call: Json, choice: int) -> Iterator[Signal]:
    """Read a whole call, or a piece of one whose arguments Vertex AI streams. Those are written out as flat JSON."""
    name, goes_on = string(call, "name", "toolType", "tool_type"), first(call, "willContinue", "will_continue")
    pieces = each(first(call, "partialArgs", "partial_args"))
    yield Delta("call", as_json(call.get("args")) or ("{" if name and (goes_on or pieces) else ""), choice, name=name)
    for piece in pieces:
        yield _argument(piece, choice)
    if not (goes_on or call.get("args")) and (pieces or not name):
        yield Delta("call", "}", choice)
    yield from unclassified(call, _KNOWN_IN_CALL)


def _argument(piece: Json, choice: int) -> Delta:
    key = _LAST_KEY.search(string(piece, "jsonPath", "json_path")[-200:])
    lead = f'"{key[1]}":' if key and not key[1].isdecimal() else ""  # a list's later items have none
    value = first(piece, "numberValue", "number_value", "boolValue", "bool_value")
    if isinstance(value, int | float) or "nullValue" in piece or piece.get("null_value"):
        number = int(value) if isinstance(value, float) and value.is_integer() else value
        return Delta("call", f"{json.dumps(number if isinstance(number, int | float) else None)},", choice, lead=lead)
    goes_on = bool(first(piece, "willContinue", "will_continue"))
    text = json.dumps(string(piece, "stringValue", "string_value"), ensure_ascii=False)[1:-1]
    return Delta("call", text if goes_on else f'{text}",', choice, lead=f'{lead}"', is_unfinished=goes_on)
