"""Bedrock Converse events, under their names as boto3 gives them, or bare."""

from collections.abc import Iterator

from promptgauge.apis.streams.signals import (
    Delta,
    Ended,
    Opened,
    Signal,
    failed,
    fields,
    index,
    reported,
    string,
    unclassified,
)
from promptgauge.core.request import Json

_NAMES = ("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop", "metadata")
_FAILURES = (
    "internalServerException",
    "modelStreamErrorException",
    "modelTimeoutException",
    "serviceUnavailableException",
    "throttlingException",
    "validationException",
)
_KEYS = frozenset({*_NAMES, *_FAILURES, "contentBlockIndex", "stopReason"}) - {"metadata"}
_KNOWN_DELTAS = {"text", "reasoningContent", "citation", "toolUse", "toolResult"}
_KNOWN_IN_CALL = {"input", "name", "toolUseId", "type"}


def matches(event: Json) -> bool:
    return not _KEYS.isdisjoint(event) or "outputTokens" in fields(fields(event.get("metadata", event)).get("usage"))


def read(event: Json) -> Iterator[Signal]:
    yield from (failed(event[name]) for name in _FAILURES if name in event)
    body = next((fields(event[name]) for name in _NAMES if name in event), event)
    position, delta = index(body, "contentBlockIndex"), fields(body.get("delta"))
    if text := string(delta, "text"):
        yield Delta("text", text)
    if thinking := string(fields(delta.get("reasoningContent")), "text"):
        yield Delta("thinking", thinking)
    if delta.get("citation"):
        yield Delta("citation", "")
    if call := fields(delta.get("toolUse") or fields(body.get("start")).get("toolUse")):
        yield Delta("call", string(call, "input"), call=position, name=string(call, "name"))
        yield from unclassified(call, _KNOWN_IN_CALL)
    yield from unclassified(delta, _KNOWN_DELTAS)
    if body.get("usage"):
        yield Opened("", body)
        yield from reported(body["usage"])
    if body.get("stopReason") or body.get("usage"):
        yield Ended(string(body, "stopReason"))
