"""Each API's events. A module has `NAME`, `matches(event)` and `read(event)`."""

from typing import Any

from promptgauge.streaming.events import anthropic, bedrock, gemini, openai_chat, openai_responses
from promptgauge.streaming.events.signals import Signal, failed, fields

_APIS = (openai_chat, openai_responses, anthropic, gemini, bedrock)


def read_event(event: Any) -> tuple[str, list[Signal]]:
    """The API that sent it, empty if that can't be told, and what it says."""
    event = fields(event)
    errors: list[Signal] = [failed(event["error"])] if event.get("error") else []
    for api in _APIS:
        if api.matches(event):
            return api.NAME, [*api.read(event), *errors]
    return "", errors or ([failed(event)] if event.get("type") == "error" else [])
