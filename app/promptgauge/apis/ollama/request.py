"""Ollama's own chat and generate API."""

import re

from promptgauge.apis.openai_chat import known as chat
from promptgauge.apis.openai_chat import request as openai_chat
from promptgauge.apis.requests import fields
from promptgauge.apis.requests.accounting import NOT_COUNTED, Fields
from promptgauge.apis.requests.fields import dicts_in, mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.notices import Path
from promptgauge.core.request import Block, Json, Media, Message, Request, ResponseSchema, Thinking, ToolResult

NAME = "ollama"
TITLE = "Ollama"

_OWN_KEYS = "options keep_alive think format"
_GENERATE_KEYS = "raw images suffix template context stream"
_CHAT_KEYS = "max_tokens max_completion_tokens stream_options response_format tool_choice temperature"
_LOCAL_MODEL = re.compile(r"(llama|qwen|gemma|mistral|phi|deepseek)[\w.-]*|[\w./-]+:(latest|[\d.]+b[\w.-]*)")


_MESSAGE = Fields("role content thinking images tool_name name tool_call_id", inside={"tool_calls": chat.CALL})

KNOWN = Fields(
    "model system prompt images format think options raw",  # the other options steer sampling and the hardware
    ignored="stream keep_alive logprobs top_logprobs truncate shift",
    inside={"messages": _MESSAGE, "tools": chat.TOOL},
    opens={
        "context": "brings in the tokens of earlier turns",
        "template": "replaces the model's template",
        "suffix": NOT_COUNTED,
    },
)


def recognises(outline: BodyOutline) -> bool:
    """Whether a body is Ollama's own. A plain conversation is also valid Chat Completions, and is read as that."""
    if outline.has(_CHAT_KEYS):
        return False
    if "messages" not in outline.body:
        is_local = outline.has(f"{_OWN_KEYS} {_GENERATE_KEYS}") or bool(_LOCAL_MODEL.fullmatch(outline.model))
        return isinstance(outline.body.get("prompt"), str) and is_local
    if not (outline.has(_OWN_KEYS) or outline.message_keys & {"images", "thinking", "tool_name"}):
        return False
    return not outline.blocks and not any(dicts_in(message.get("images")) for message in outline.messages)


def read(body: Json) -> Request:
    request = Request(NAME, body, string(body, "model", ()) or None, untemplated=body.get("raw") is True)
    if body.get("system") and not request.untemplated:
        request.messages.append(Message(("system",), "system", [fields.text_at(body, "system", ())]))
    request.messages += [_message(message, path) for message, path in objects(body, "messages", ())]
    if body.get("prompt") or body.get("images"):
        request.messages.append(Message(("prompt",), "user", [*_images(body, ()), fields.text_at(body, "prompt", ())]))
    request.tools = [openai_chat.read_tool(tool, path) for tool, path in objects(body, "tools", ())]
    request.json_mode = body.get("format") == "json"
    if schema := fields.object_or_empty(body.get("format")):
        request.response_schema = ResponseSchema(("format",), schema)
    if (think := body.get("think")) is not None:
        request.thinking = "enabled" if think else "disabled"
        request.effort = think if isinstance(think, str) else None
    options = mapping(body, "options", ())
    request.window = fields.whole_number(options, "num_ctx", ("options",))
    request.max_output = fields.whole_number(options, "num_predict", ("options",))
    return request


def _message(message: Json, path: Path) -> Message:
    role, blocks = fields.role_of(message, path), _images(message, path)
    if message.get("thinking"):
        blocks.append(Thinking((*path, "thinking"), string(message, "thinking", path)))
    if message.get("content") is not None:
        blocks.append(fields.text_at(message, "content", path))
    if role == "tool":
        name = string(message, "tool_name", path) or string(message, "name", path)
        return Message(path, role, [ToolResult(path, string(message, "tool_call_id", path), blocks, name)])
    blocks += [openai_chat.read_call(call, at) for call, at in objects(message, "tool_calls", path)]
    return Message(path, role, blocks)


def _images(parent: Json, path: Path) -> list[Block]:
    """Read the images. Each is base64, or in the SDK's call the name of a file, which is not opened."""
    images = parent.get("images") or []
    if not isinstance(images, list):
        fields.refuse((*path, "images"), "a list", images)
    blocks: list[Block] = []
    for index, image in enumerate(images):
        at = (*path, "images", index)
        if not isinstance(image, str):
            fields.refuse(at, "base64 text", image)
        blocks.append(Media(at, "image", url=image) if "." in image else Media(at, "image", "image/png", image))
    return blocks
