"""Reading an event of any API. The module `events` in an API's folder has `matches(event)` and `read(event)`."""

from functools import cache
from types import ModuleType
from typing import Any

from promptgauge import apis
from promptgauge.apis.streams.signals import Signal, Uncounted, failed, fields, string, unclassified

_KEEP_ALIVE = ("ping", "keepalive")
_WITHOUT_OUTPUT = {"id", "object", "model", "role", "p", "metadata", "metrics", "usage"}  # p is padding
# The SDKs' helpers send these beside the events that they repeat.
_HELPERS = ("text", "citation", "thinking", "signature", "input_json", "compaction")
_HELPER_PREFIXES = ("content.", "refusal.", "tool_calls.", "logprobs.")


def read_event(event: Any, likely: str = "") -> tuple[str, list[Signal]]:
    """Tell which API sent an event, if that can be told, and what it says. The `likely` API is tried first."""
    event = fields(event)
    errors: list[Signal] = [failed(event["error"])] if event.get("error") else []
    for name, api in _readers(likely):
        if api.matches(event):
            return name, [*api.read(event), *errors]
    return "", errors or ([failed(event)] if event.get("type") == "error" else [])


def stray(event: Any) -> list[Signal]:
    """Report an event that no API claims, unless it is known to carry nothing new."""
    if not (kind := string(fields(event), "type", "event_type")):
        return unclassified(fields(event), _WITHOUT_OUTPUT)
    return [] if kind in _KEEP_ALIVE or kind in _HELPERS or kind.startswith(_HELPER_PREFIXES) else [Uncounted(kind)]


@cache
def _readers(likely: str) -> list[tuple[str, ModuleType]]:
    return sorted(apis.modules_named("events").items(), key=lambda reader: reader[0] != likely)
