"""Amazon Bedrock Converse. It is only read and edited: no model's maker uses it as its own format."""

import json
from dataclasses import replace

from promptgauge.apis.anthropic import request as anthropic
from promptgauge.apis.requests import fields, marks
from promptgauge.apis.requests.definitions import read_function
from promptgauge.apis.requests.fields import dicts_in, mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Path, show_path
from promptgauge.core.request import (
    Block,
    Document,
    Json,
    Media,
    MediaKind,
    Message,
    Request,
    ResponseSchema,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolResult,
)

NAME = "bedrock-converse"
TITLE = "Bedrock Converse"

_OWN_KEYS = {"modelId", "inferenceConfig", "toolConfig", "additionalModelRequestFields", "guardrailConfig"}
_MEDIA: dict[str, MediaKind] = {"image": "image", "video": "video", "audio": "audio", "document": "file"}
_TEXT_FORMATS = ("txt", "md", "csv", "html")


def recognises(outline: BodyOutline) -> bool:
    """Whether a body is Converse's, whose blocks are the only ones in a `messages` list with no `type`."""
    if "messages" not in outline.body:
        return False
    blocks = (block for message in outline.messages[:1] for block in dicts_in(message.get("content")))
    return bool(_OWN_KEYS & outline.body.keys()) or any("type" not in block for block in blocks)


def read(body: Json) -> Request:
    request = Request(NAME, body, string(body, "modelId", ()) or string(body, "model", ()) or None, maker="anthropic")
    request.caches_documents_first = True  # as recorded usage shows
    if body.get("system"):
        request.messages.append(Message(("system",), "system", _content(request, body, "system", ())))
    for message, path in objects(body, "messages", ()):
        request.messages.append(
            Message(path, fields.role_of(message, path), _content(request, message, "content", path))
        )
    config, at = mapping(body, "toolConfig", ()), ("toolConfig",)
    for tool, path in objects(config, "tools", at):
        if "cachePoint" not in tool:
            request.tools.append(_tool(tool, path))
        elif request.tools:
            marks.note(request, tool, path, request.tools[-1], ("cachePoint",))
    choice = mapping(config, "toolChoice", at)
    if "tool" in choice:
        request.tool_choice = "tool"
    elif "any" in choice:
        request.tool_choice = "any"
    request.forced_tool = string(mapping(choice, "tool", at), "name", at)
    extra = "additionalModelRequestFields"
    anthropic.read_settings(request, mapping(body, extra, ()), (extra,))
    request.effort = (
        request.effort
        or string(mapping(body, "outputConfig", ()), "effort", ("outputConfig",))
        or string(mapping(body, extra, ()), "reasoning_effort", (extra,))
        or None
    )
    request.response_schema = _response_schema(body) or request.response_schema
    request.max_output = fields.whole_number(mapping(body, "inferenceConfig", ()), "maxTokens", ("inferenceConfig",))
    return request


def owns_tool(definition: Json) -> bool:
    return "toolSpec" in definition


def _response_schema(body: Json) -> ResponseSchema | None:
    wrapper = body
    path: Path = ()
    for key in ("outputConfig", "textFormat", "structure", "jsonSchema"):
        wrapper, path = mapping(wrapper, key, path), (*path, key)
    if not wrapper:
        return None
    try:
        schema = json.loads(string(wrapper, "schema", path))
    except (ValueError, RecursionError):
        schema = None
    if not isinstance(schema, dict):
        raise InputError(f"{show_path((*path, 'schema'))} should be a string that holds a JSON object.")
    return ResponseSchema(path, schema, string(wrapper, "name", path), string(wrapper, "description", path) or None)


def _tool(tool: Json, path: Path) -> Tool:
    if "toolSpec" not in tool:
        name = string(mapping(tool, "systemTool", path), "name", path) or "system tool"
        return Tool(path, name, builtin=name)
    return read_function(mapping(tool, "toolSpec", path), path, (*path, "toolSpec"))


def _content(request: Request, parent: Json, key: str, path: Path) -> list[Block]:
    if isinstance(parent.get(key), str):
        return [fields.text_at(parent, key, path)]
    blocks: list[Block] = []
    for block, at in objects(parent, key, path):
        for kind, value in block.items():
            if value is not None and kind not in ("type", "cachePoint"):
                blocks += _blocks(request, block, kind, at)
        if "cachePoint" in block:
            before = blocks or next((message.blocks for message in reversed(request.messages) if message.blocks), [])
            if before:
                marks.note(request, block, at, before[-1], ("cachePoint",))
    return blocks


def _blocks(request: Request, block: Json, kind: str, path: Path) -> list[Block]:
    if kind in ("text", "json"):
        return [fields.text_at(block, kind, path) if kind == "text" else fields.json_at(block, kind, path)]
    if not isinstance(block[kind], dict):
        return [fields.unknown_block(request, block, path, kind)]
    value, at = block[kind], (*path, kind)
    match kind:
        case "toolUse":
            arguments = fields.arguments_of(value.get("input"))
            return [ToolCall(path, string(value, "toolUseId", at), string(value, "name", at), arguments)]
        case "toolResult":
            content = _content(request, value, "content", at)
            return [ToolResult(path, string(value, "toolUseId", at), content, is_error=value.get("status") == "error")]
        case "reasoningContent":
            reasoning = mapping(value, "reasoningText", at)
            sealed = string(reasoning, "signature", at) or string(value, "redactedContent", at)
            return [Thinking(path, string(reasoning, "text", at), sealed)]
        case "citationsContent":
            answer = _content(request, value, "content", at)
            return [replace(text, cites=True) if isinstance(text, Text) else text for text in answer]
        case "guardContent" if "text" in value:
            return [fields.text_at(mapping(value, "text", at), "text", (*at, "text"))]
        case "searchResult":
            return [_document(value, path, value, at, string(value, "title", at), string(value, "source", at))]
    if kind in _MEDIA:
        file = _file(kind, value, path)
        if isinstance(file, Media | Document):
            file.citations = bool(mapping(value, "citations", at).get("enabled"))
        return [file]
    return [fields.unknown_block(request, block, path, kind)]


def _file(kind: str, file: Json, path: Path) -> Block:
    at = (*path, kind)
    source, name, extension = mapping(file, "source", at), string(file, "name", at), string(file, "format", at)
    if "text" in source or "content" in source:
        return _document(file, path, source, (*at, "source"), name)
    if "bytes" not in source:
        return Media(path, _MEDIA[kind], name=name)
    family = "application" if kind == "document" else kind
    if extension in _TEXT_FORMATS:
        family = "text"
    data = string(source, "bytes", (*at, "source"))
    return fields.attachment(path, (*at, "source", "bytes"), f"{family}/{extension}", data, name)


def _document(block: Json, path: Path, holder: Json, at: Path, title: str, source: str = "") -> Document:
    chunks = [(holder, at)] if "text" in holder else objects(holder, "content", at)
    texts = [fields.text_at(chunk, "text", chunk_path) for chunk, chunk_path in chunks]
    citations = bool(mapping(block, "citations", path).get("enabled"))
    return Document(path, texts, title, string(block, "context", path), source, citations)
