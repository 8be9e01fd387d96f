"""OpenAI Responses events. The `.done` ones repeat their deltas."""

from collections.abc import Iterator

from promptgauge.apis.streams.signals import (
    Delta,
    DeltaKind,
    Ended,
    Opened,
    Signal,
    Uncounted,
    as_json,
    each,
    failed,
    fields,
    first,
    index,
    reported,
    string,
    unclassified,
    unknown,
)
from promptgauge.core.request import Json

_DELTAS: dict[str, DeltaKind] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_text.delta": "thinking",
    "response.reasoning_summary_text.delta": "thinking",
    "response.function_call_arguments.delta": "call",
    "response.custom_tool_call_input.delta": "call",
    "response.mcp_call_arguments.delta": "call",
    "response.code_interpreter_call_code.delta": "call",
    "response.shell_call_command.delta": "call",
    "response.apply_patch_call_operation_diff.delta": "call",
    "response.audio.transcript.delta": "other",
}
_NOT_TEXT = {"response.audio.delta": "audio", "response.image_generation_call.partial_image": "image"}
# The last word of an event that shows progress, or repeats what the deltas said.
_PROGRESS = (
    "added",
    "done",
    "completed",
    "failed",
    "in_progress",
    "searching",
    "interpreting",
    "generating",
    "compacting",
)
_TOOL_OUTPUT = "response.shell_call_output_content.delta"
# What events of progress are about, where they repeat content that is read elsewhere.
_REPEATED = (
    *(kind.removesuffix("delta") for kind in (*_DELTAS, _TOOL_OUTPUT)),
    *("response.content_part.", "response.reasoning_summary_part.", "response.audio."),
)
_ITEMS_WITHOUT_OUTPUT = ("", "reasoning", "compaction", "mcp_list_tools")  # or with all of it in deltas
_WITHOUT_OUTPUT = {"type", "item_id", "response_id", "obfuscation"}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def matches(event: Json) -> bool:
    return string(event, "type").startswith("response.")


def read(event: Json) -> Iterator[Signal]:
    kind, position = event["type"], index(event, "output_index")
    if kind in _DELTAS:
        yield Delta(_DELTAS[kind], string(event, "delta"), call=position)
    elif kind == "response.output_item.added":
        item = fields(event.get("item"))
        if string(item, "type").endswith("_call"):
            yield Delta("call", "", call=position, name=string(item, "name", "type"))
    elif kind == "response.output_item.done":
        yield from _whole_item(fields(event.get("item")), position)
    elif kind in _NOT_TEXT:
        yield Uncounted(_NOT_TEXT[kind])
    elif response := fields(event.get("response")):
        yield Opened(string(response, "model"), response)
        if kind in _ENDINGS:
            yield from reported(response.get("usage"))
            yield Ended(string(fields(response.get("incomplete_details")), "reason") or kind.partition(".")[2])
        if response.get("error"):
            yield failed(response["error"])
    elif kind != _TOOL_OUTPUT and kind.rpartition(".")[2] not in _PROGRESS:
        yield from unknown(kind, event)
    elif not kind.startswith(_REPEATED) and unclassified(event, _WITHOUT_OUTPUT):
        yield Uncounted(kind)


def _whole_item(item: Json, position: int) -> Iterator[Signal]:
    """Read an item for the case that it came in no deltas, as a computer's action does."""
    kind = string(item, "type")
    if kind.endswith("_call"):
        arguments = first(item, "arguments", "input", "action", "actions", "operation", "code", "queries")
        yield Delta("call", as_json(arguments), call=position, is_repeat=True)
    elif kind == "message":
        text = "".join(string(part, "text", "refusal") for part in each(item.get("content")))
        yield Delta("text", text, is_repeat=True)
    elif kind not in _ITEMS_WITHOUT_OUTPUT and not kind.endswith("_output"):
        yield Uncounted(kind)
