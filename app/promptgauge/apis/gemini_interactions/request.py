"""Gemini's Interactions API, whose input is a list of steps, of turns with roles, or of one turn's content."""

from promptgauge.apis.gemini_interactions.known import CONTENT
from promptgauge.apis.openai_chat import request as openai_chat
from promptgauge.apis.requests import fields
from promptgauge.apis.requests.accounting import account_for
from promptgauge.apis.requests.fields import dicts_in, mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.notices import Path
from promptgauge.core.request import (
    Block,
    Json,
    Message,
    Request,
    ResponseSchema,
    Role,
    Text,
    Thinking,
    ToolCall,
    ToolChoice,
    ToolResult,
)

NAME = "gemini-interactions"
TITLE = "Gemini Interactions"

_OWN_KEYS = "system_instruction generation_config previous_interaction_id agent response_mime_type response_modalities"
_RESPONSES_KEYS = "instructions max_output_tokens text reasoning previous_response_id include tool_choice temperature"
_MIMES = {"image": "image/png", "document": "application/pdf", "audio": "audio/wav", "video": "video/mp4"}
_CONTENT_TYPES = ("text", *_MIMES)
_OWN_TYPES = ("user_input", "model_output", "thought", "function_result", *_CONTENT_TYPES)
_CHOICES: dict[str, ToolChoice] = {"none": "none", "any": "any"}


def recognises(outline: BodyOutline) -> bool:
    """Whether a body is an Interaction. `input` is also OpenAI's word, so with plain text the model decides."""
    given = outline.body.get("input")
    if "messages" in outline.body or not outline.has("input previous_interaction_id"):
        return False
    items = dicts_in(given if isinstance(given, list) else [given])
    if outline.has(_OWN_KEYS) or any(item.get("type") in _OWN_TYPES or item.get("role") == "model" for item in items):
        return True
    return (
        outline.model.startswith(("gemini", "models/")) and isinstance(given, str) and not outline.has(_RESPONSES_KEYS)
    )


def read(body: Json) -> Request:
    request = Request(NAME, body, string(body, "model", ()) or None, maker="google", itemised=True)
    if body.get("system_instruction"):
        instruction = fields.text_at(body, "system_instruction", ())
        request.messages.append(Message(instruction.path, "system", [instruction]))
    given = body.get("input")
    if isinstance(given, list) and any(item.get("type") not in _CONTENT_TYPES for item in dicts_in(given)):
        request.messages += [_step(request, step, path) for step, path in objects(body, "input", ())]
    elif given:
        request.messages.append(Message(("input",), "user", _content(request, body, "input", ())))
    request.tools = [openai_chat.read_tool(tool, path) for tool, path in objects(body, "tools", ())]
    config, at = mapping(body, "generation_config", ()), ("generation_config",)
    request.max_output = fields.whole_number(config, "max_output_tokens", at)
    request.effort = string(config, "thinking_level", at) or None
    choice = config.get("tool_choice")
    mode = mapping(choice, "allowed_tools", at).get("mode") if isinstance(choice, dict) else choice
    request.tool_choice = _CHOICES.get(str(mode), "auto")
    _read_response_format(request)
    return request


def _read_response_format(request: Request) -> None:
    """Read the response format, which is a schema or a format for each kind of output."""
    mime = string(request.body, "response_mime_type", ())
    for wanted, path in objects(request.body, "response_format", ()):
        mime = mime or string(wanted, "mime_type", path)
        is_format = wanted.get("type") in _CONTENT_TYPES
        if schema := mapping(wanted, "schema", path) or mapping(wanted, "schema_", path) if is_format else wanted:
            request.response_schema = ResponseSchema(path, schema)
    request.json_mode = mime == "application/json" and request.response_schema is None


def _step(request: Request, step: Json, path: Path) -> Message:
    kind = string(step, "type", path)
    role: Role = "assistant"
    if not kind:
        role = fields.role_of(step, path, "user")
    elif kind == "user_input" or kind in _CONTENT_TYPES:
        role = "user"
    elif kind == "function_result":
        role = "tool"
    return Message(path, role, _blocks(request, step, path))


def _content(request: Request, parent: Json, key: str, path: Path) -> list[Block]:
    if isinstance(parent.get(key), str):
        return [Text((*path, key), parent[key])]
    return [block for item, at in objects(parent, key, path) for block in _blocks(request, item, at)]


def _blocks(request: Request, item: Json, path: Path) -> list[Block]:
    kind = string(item, "type", path)
    if kind in ("", "user_input", "model_output"):
        return _content(request, item, "content", path)
    if kind == "text":
        return [fields.text_at(item, "text", path)]
    if kind in _MIMES:
        mime, detail = string(item, "mime_type", path) or _MIMES[kind], string(item, "resolution", path)
        return [fields.file_in(item, "data" if item.get("data") else "uri", path, path, mime, detail=detail)]
    if kind == "thought":
        return [Thinking(path, "", string(item, "signature", path))]
    if kind not in ("function_call", "function_result"):
        return [fields.provider_block(request, item, path, kind[:40])]
    name, sealed = string(item, "name", path), string(item, "signature", path)
    signature: list[Block] = [Thinking((*path, "signature"), "", sealed)] if sealed else []
    if kind == "function_call":
        return [*signature, ToolCall(path, string(item, "id", path), name, fields.arguments_of(item.get("arguments")))]
    result = _result(request, item, path)
    return [*signature, ToolResult(path, string(item, "call_id", path), result, name, bool(item.get("is_error")))]


def _result(request: Request, step: Json, path: Path) -> list[Block]:
    """Read a result, which is a list of content or else any value."""
    result = step.get("result")
    if not (isinstance(result, list) and all(item.get("type") in _CONTENT_TYPES for item in dicts_in(result))):
        return [fields.value_at(step, "result", path)]
    if len(dicts_in(result)) < len(result):
        return [fields.json_at(step, "result", path)]
    account_for(request, CONTENT, (*path, "result"))
    return _content(request, step, "result", path)
