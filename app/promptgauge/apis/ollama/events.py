"""The lines of Ollama's own API, for a chat or for a bare prompt."""

from collections.abc import Iterator

from promptgauge.apis.ollama import response
from promptgauge.apis.streams.signals import (
    Delta,
    Ended,
    Opened,
    Reported,
    Signal,
    Uncounted,
    as_json,
    each,
    fields,
    string,
    unclassified,
)
from promptgauge.core.request import Json

_KNOWN_IN_MESSAGE = {"role", "content", "thinking", "tool_calls", "images"}


def matches(event: Json) -> bool:
    return response.recognises(event)


def read(event: Json) -> Iterator[Signal]:
    yield Opened(string(event, "model"), event)
    message = fields(event.get("message"))
    if thinking := string(message, "thinking") or string(event, "thinking"):
        yield Delta("thinking", thinking)
    if text := string(message, "content") or string(event, "response"):
        yield Delta("text", text)
    for call in each(message.get("tool_calls")):
        function = fields(call.get("function"))
        yield Delta("call", as_json(function.get("arguments")), name=string(function, "name"))
    if message.get("images") or event.get("image"):
        yield Uncounted("image")
    yield from unclassified(message, _KNOWN_IN_MESSAGE)
    if event.get("done"):
        yield Reported({key: event.get(key) for key in response.USAGE})
        yield Ended(string(event, "done_reason"))
