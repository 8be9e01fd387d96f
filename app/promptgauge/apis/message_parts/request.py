"""Messages made of typed parts, as the AI SDK and OpenTelemetry write them."""

import re
from itertools import groupby

from promptgauge.apis.message_parts.known import PART, TOOL, kind_of
from promptgauge.apis.openai_chat import known as chat
from promptgauge.apis.openai_chat import request as openai_chat
from promptgauge.apis.requests import fields, marks
from promptgauge.apis.requests.accounting import account_for
from promptgauge.apis.requests.definitions import read_function
from promptgauge.apis.requests.fields import dicts_in, mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.notices import Path
from promptgauge.core.request import Block, Json, Message, Request, Text, Thinking, ToolCall, ToolResult

NAME = "message-parts"
TITLE = "AI SDK or OpenTelemetry messages"

_OWN_KEYS = "maxOutputTokens maxTokens toolChoice providerOptions stopWhen system_instructions"
_OWN_TYPES = {"tool-call", "tool-result", "reasoning"}
_OWN_PART_KEYS = {"mediaType", "providerOptions"}
_COMPLETION_MODELS = re.compile(r"instruct$|davinci|babbage")
_FILE_KEYS = ("image", "data", "content", "url", "uri")


def recognises(outline: BodyOutline) -> bool:
    """Whether a body has typed parts. A lone `prompt` is also the old Completions API's, which is not read."""
    if "messages" not in outline.body:
        is_completion = outline.has("max_tokens") or _COMPLETION_MODELS.search(outline.model)
        return isinstance(outline.body.get("prompt"), str | list) and not is_completion
    if outline.has(_OWN_KEYS) or outline.message_keys & {"parts", "providerOptions"}:
        return True
    if outline.block_types & _OWN_TYPES or outline.block_keys & _OWN_PART_KEYS:
        return True
    return "image" in outline.block_keys and any(isinstance(block.get("image"), str) for block in outline.blocks)


def read(body: Json) -> Request:
    request = Request(NAME, body)
    for key in ("system", "instructions", "system_instructions"):
        if body.get(key):
            request.messages.append(Message((key,), "system", _parts(request, body, key, ())))
    for key in ("messages", "prompt"):
        if isinstance(body.get(key), str):
            request.messages.append(Message((key,), "user", [fields.text_at(body, key, ())]))
        else:
            request.messages += [
                turn for message, at in objects(body, key, ()) for turn in _turns(request, message, at)
            ]
    _read_settings(request)
    return request


def _read_settings(request: Request) -> None:
    body = request.body
    openai_chat.read_settings(request)
    if isinstance(body.get("tools"), dict):
        request.tools = []
        for name in body["tools"]:
            request.tools.append(
                read_function({"name": name, **mapping(body["tools"], name, ("tools",))}, ("tools", name))
            )
            account_for(request, TOOL, ("tools", name))
    elif body.get("tools"):
        account_for(request, chat.SETTINGS.inside["tools"], ("tools",))
    if choice := body.get("toolChoice"):
        openai_chat.read_tool_choice(request, {"name": choice.get("toolName")} if isinstance(choice, dict) else choice)
    limits = (fields.whole_number(body, key, ()) for key in ("maxOutputTokens", "maxTokens"))
    request.max_output = next(filter(None, limits), request.max_output)


def _turns(request: Request, message: Json, path: Path) -> list[Message]:
    """Read a message as turns. One of the AI SDK's replies may hold several steps, each with calls and results."""
    role, name = fields.role_of(message, path), string(message, "name", path)
    blocks = _parts(request, message, "parts" if message.get("parts") else "content", path)
    if blocks:
        _note_mark(request, message, path, blocks[-1])
    if role != "assistant":
        return [Message(path, role, blocks, name)]
    return [
        Message(path, "tool", list(run)) if are_results else Message(path, role, list(run), name)
        for are_results, run in groupby(blocks, lambda block: type(block) is ToolResult)
    ]


def _parts(request: Request, parent: Json, key: str, path: Path) -> list[Block]:
    """Read a message's parts. Within a step, the results are sent after all of the calls."""
    if isinstance(parent.get(key), str):
        return [Text((*path, key), parent[key])]
    blocks: list[Block] = []
    results: list[Block] = []
    for part, at in objects(parent, key, path):
        kind = kind_of(part)
        if kind in ("dynamic-tool", "tool-invocation"):
            step, step_at = (
                (part, at) if kind == "dynamic-tool" else (mapping(part, "toolInvocation", at), (*at, "toolInvocation"))
            )
            blocks.append(_call(step, step_at))
            if step.keys() & {"output", "result", "errorText"}:
                results.append(_result(request, step, step_at))
            continue
        if kind != "unsent" or part["type"] == "step-start":
            blocks += results
            results = []
        if kind != "unsent":
            blocks.append(_block(request, part, kind, at))
            _note_mark(request, part, at, blocks[-1])
    return blocks + results


def _note_mark(request: Request, holder: Json, path: Path, after: Block) -> None:
    options = mapping(mapping(holder, "providerOptions", path), "anthropic", (*path, "providerOptions"))
    marks.note(request, options, (*path, "providerOptions", "anthropic"), after, ("cacheControl",))


def _first_of(part: Json, *keys: str) -> str:
    return next((key for key in keys if part.get(key) is not None), keys[0])


def _block(request: Request, part: Json, kind: str, path: Path) -> Block:
    match kind:
        case "text":
            return fields.text_at(part, _first_of(part, "text", "content"), path)
        case "reasoning":
            return Thinking(
                path, string(part, _first_of(part, "text", "content", "reasoning"), path), _seal(part, path)
            )
        case "tool-call" | "tool_call":
            return _call(part, path)
        case "tool-result" | "tool_call_response":
            return _result(request, part, path)
        case "image" | "file" | "blob" | "uri" | "media" | "image-data" | "file-data":
            mime = string(part, _first_of(part, "mediaType", "mimeType", "mime_type"), path)
            mime = mime or f"{string(part, 'modality', path) or kind}/*"
            return fields.file_in(part, _first_of(part, *_FILE_KEYS), path, path, mime, string(part, "filename", path))
    return fields.unknown_block(request, part, path, kind)


def _seal(part: Json, path: Path) -> str:
    """Find the seal, which the AI SDK keeps under the provider's name, in that provider's word."""
    by_provider = mapping(part, _first_of(part, "providerOptions", "providerMetadata"), path)
    for held in (part, *dicts_in(list(by_provider.values()))):
        for key in ("signature", "redactedData", "reasoningEncryptedContent", "thoughtSignature"):
            if held.get(key):
                return string(held, key, path)
    return ""


def _call(part: Json, path: Path) -> ToolCall:
    name = string(part, _first_of(part, "toolName", "name"), path) or string(part, "type", path).removeprefix("tool-")
    arguments = fields.arguments_of(part.get(_first_of(part, "input", "args", "arguments", "rawInput")))
    return ToolCall(path, string(part, _first_of(part, "toolCallId", "id"), path), name, arguments)


def _result(request: Request, part: Json, path: Path) -> ToolResult:
    key = _first_of(part, "errorText", "output", "result", "response")
    output, at = fields.object_or_empty(part.get(key)), (*path, key)
    is_typed = part.get("type") == "tool-result" and {"type", "value"} <= output.keys() <= {
        "type",
        "value",
        "providerOptions",
    }
    blocks: list[Block]
    if is_typed and output["type"] == "content":
        blocks = _parts(request, output, "value", at)
        account_for(request, PART, (*at, "value"))
    else:
        blocks = [fields.value_at(output, "value", at) if is_typed else fields.value_at(part, key, path)]
    is_error = bool(part.get("errorText") or part.get("isError")) or (
        is_typed and str(output["type"]).startswith("error")
    )
    call_id, name = (
        string(part, _first_of(part, "toolCallId", "id"), path),
        string(part, _first_of(part, "toolName", "name"), path),
    )
    return ToolResult(path, call_id, blocks, name, is_error)
