"""The events of Gemini's Interactions API. Its first version called a step a content."""

from collections.abc import Iterator

from promptgauge.apis.streams.signals import (
    Delta,
    Ended,
    Opened,
    Signal,
    Uncounted,
    as_json,
    each,
    failed,
    fields,
    index,
    reported,
    string,
)
from promptgauge.core.request import Json

_WITHOUT_OUTPUT = ("thought_signature", "text_annotation_delta", "image_annotation_delta", "user_input", "system_input")


def matches(event: Json) -> bool:
    return string(event, "event_type").startswith(("interaction.", "step.", "content.", "UNKNOWN"))


def read(event: Json) -> Iterator[Signal]:
    match string(event, "event_type"):
        case "interaction.created" | "interaction.start":
            yield _opened(fields(event.get("interaction")))
        case "interaction.completed" | "interaction.complete":
            interaction = fields(event.get("interaction"))
            yield _opened(interaction)
            yield from reported(interaction.get("usage"))
            yield Ended(string(interaction, "status") or "completed")
        case "step.start" | "content.start":
            yield from _content(fields(event.get("step") or event.get("content")), index(event))
        case "step.delta" | "content.delta":
            yield from _content(fields(event.get("delta")), index(event))
        case "step.stop" | "content.stop" | "interaction.status_update":
            yield from reported(event.get("usage"))
        case other:
            yield Uncounted(other)


def _opened(interaction: Json) -> Opened:
    return Opened(string(interaction, "model"), interaction | {"object": "interaction"})


def _content(content: Json, position: int) -> Iterator[Signal]:
    kind = string(content, "type")
    if kind == "text":
        yield Delta("text", string(content, "text"))
    elif kind in ("thought", "thought_summary"):
        for part in [*each(content.get("summary")), fields(content.get("content"))]:
            yield Delta("thinking", string(part, "text"))
    elif kind == "model_output":
        for part in each(content.get("content")):
            yield from _content(part, position)
        if content.get("error"):
            yield failed(content["error"])
    elif kind == "arguments_delta" or kind.endswith("_call"):
        yield Delta("call", as_json(content.get("arguments")), call=position, name=string(content, "name"))
    elif kind.endswith("_result"):
        yield Delta("result", "")
    elif kind and kind not in _WITHOUT_OUTPUT:
        yield Uncounted(kind)
