"""Gemini generateContent, in camelCase or snake_case."""

import json
from collections.abc import Iterator

from promptgauge.apis.gemini.known import content_or_part, snake_case
from promptgauge.apis.requests import fields, writing
from promptgauge.apis.requests.definitions import read_function
from promptgauge.apis.requests.fields import mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.apis.requests.writing import present
from promptgauge.core.notices import Path
from promptgauge.core.request import (
    Block,
    Document,
    Json,
    Media,
    Message,
    Request,
    ResponseSchema,
    Role,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolChoice,
    ToolResult,
    alternating_turns,
    walk,
)

NAME = "gemini-generate"
TITLE = "Gemini generateContent"
COUNTED_BY = "gemini"

_CHOICES: dict[str, ToolChoice] = {"NONE": "none", "ANY": "any"}


def recognises(outline: BodyOutline) -> bool:
    return "contents" in outline.body


def read(body: Json) -> Request:
    request = Request(NAME, body, string(body, "model", ()) or None, maker="google")
    request.messages = read_contents(request, *_setting(body, "systemInstruction"), "system")
    request.messages += read_contents(request, body, "contents", ())
    request.tools = [tool for group, path in objects(*_setting(body, "tools")) for tool in _tools(group, path)]
    _read_tool_choice(request, *_child(*_setting(body, "toolConfig")))
    _read_output(request)
    thinking, path = _child(*_setting(body, "thinkingConfig"))
    request.thinking_budget = fields.whole_number(thinking, _key(thinking, "thinkingBudget"), path)
    request.effort = string(thinking, _key(thinking, "thinkingLevel"), path).lower() or None
    if resolution := _resolution(string(*_setting(body, "mediaResolution"))):
        for block in walk([block for message in request.messages for block in message.blocks]):
            if isinstance(block, Media):
                block.detail = block.detail or resolution
    return request


def _read_output(request: Request) -> None:
    body = request.body
    request.max_output = fields.whole_number(*_setting(body, "maxOutputTokens"))
    response_format, at = _child(*_setting(body, "responseFormat"))
    text_format, at = _child(response_format, "text", at)
    for schema, path in (
        _child(*_setting(body, "responseSchema")),
        _child(*_setting(body, "responseJsonSchema")),
        _child(text_format, "schema", at),
        _child(text_format, "jsonSchema", at),
    ):
        if schema:
            request.response_schema = ResponseSchema(
                path, schema, openapi=path[-1] in ("responseSchema", "response_schema")
            )
    mime = string(*_setting(body, "responseMimeType")) or string(text_format, _key(text_format, "mimeType"), at)
    request.json_mode = "json" in mime.lower() and request.response_schema is None


def _setting(body: Json, name: str) -> tuple[Json, str, Path]:
    """Find a setting's holder, key and the holder's path. The SDKs gather under `config` what REST spreads out."""
    for holder, path in (_child(body, "config", ()), _child(body, "generationConfig", ())):
        if holder.get(key := _key(holder, name)) is not None:
            return holder, key, path
    return body, _key(body, name), ()


def _key(parent: Json, name: str) -> str:
    return name if parent.get(name) is not None else snake_case(name)


def _child(parent: Json, name: str, path: Path) -> tuple[Json, Path]:
    key = _key(parent, name)
    return mapping(parent, key, path), (*path, key)


def _resolution(level: object) -> str:
    return str(level or "").lower().removeprefix("media_resolution_")


def _read_tool_choice(request: Request, tool_config: Json, path: Path) -> None:
    calling, path = _child(tool_config, "functionCallingConfig", path)
    request.tool_choice = _CHOICES.get(string(calling, "mode", path).upper(), "auto")
    allowed = calling.get(_key(calling, "allowedFunctionNames"))
    if request.tool_choice == "any" and isinstance(allowed, list) and len(allowed) == 1:
        request.tool_choice, request.forced_tool = "tool", str(allowed[0])


def _tools(group: Json, path: Path) -> list[Tool]:
    key = _key(group, "functionDeclarations")
    tools = [Tool((*path, name), name, builtin=name) for name in group if name != key and group[name] is not None]
    for function, at in objects(group, key, path):
        tool = read_function(function, at)
        tool.returns = mapping(function, "response", at) or _child(function, "responseJsonSchema", at)[0] or None
        tool.openapi = bool(function.get("parameters"))
        tools.append(tool)
    return tools


def read_contents(request: Request, parent: Json, key: str, path: Path, role: Role | None = None) -> list[Message]:
    """Read the turns in a field. The SDKs also take a string, or a list of strings and parts, for one turn."""
    value, at = parent.get(key), (*path, key)
    if isinstance(value, list) and any(not isinstance(item, dict) or content_or_part(item) == "part" for item in value):
        return [Message(at, role or "user", _parts(request, parent, key, path))]
    if isinstance(value, dict) and content_or_part(value) == "part":
        return [Message(at, role or "user", _parts(request, parent, key, path))]
    if isinstance(value, str):
        return [Message(at, role or "user", [Text(at, value)])]
    return [
        Message(at, role or fields.role_of(content, at, "user"), _parts(request, content, "parts", at))
        for content, at in objects(parent, key, path)
    ]


def _parts(request: Request, parent: Json, key: str, path: Path) -> list[Block]:
    value = parent.get(key)
    listed = [(part, (*path, key, index)) for index, part in enumerate(value)] if isinstance(value, list) else None
    blocks: list[Block] = []
    for part, at in objects(parent, key, path) if listed is None else listed:
        if isinstance(part, str):
            blocks.append(Text(at, part))
            continue
        if not isinstance(part, dict):
            fields.refuse(at, "an object", part)
        if signature := string(part, signature_key := _key(part, "thoughtSignature"), at):
            blocks.append(Thinking((*at, signature_key), "", signature))
        if part.keys() - {signature_key, "thought"}:
            blocks += list(_held_by(request, part, at)) or [fields.unknown_block(request, part, at, next(iter(part)))]
    return blocks


def _held_by(request: Request, part: Json, path: Path) -> Iterator[Block]:
    """Read what a part holds. A part should hold one thing, but some clients put an empty text beside it."""
    if part.get("text") is not None:
        text = fields.text_at(part, "text", path)
        yield Thinking(path, text.text) if part.get("thought") else text
        if len(part) == 1:
            return
    call, at = _child(part, "functionCall", path)
    if call:
        yield ToolCall(path, string(call, "id", at), string(call, "name", at), fields.arguments_of(call.get("args")))
    result, at = _child(part, "functionResponse", path)
    if result:
        blocks = [fields.json_at(result, "response", at), *_parts(request, result, "parts", at)]
        yield ToolResult(path, string(result, "id", at), blocks, string(result, "name", at))
    inline, at = _child(part, "inlineData", path)
    if inline:
        detail = _resolution(_child(part, "mediaResolution", path)[0].get("level"))
        mime = string(inline, _key(inline, "mimeType"), at)
        yield fields.attachment(path, (*at, "data"), mime, string(inline, "data", at), detail=detail)
    file, at = _child(part, "fileData", path)
    if file:
        mime = string(file, _key(file, "mimeType"), at)
        yield Media(path, fields.media_kind(mime), mime, url=string(file, _key(file, "fileUri"), at))
    for name, key in (("executableCode", "code"), ("codeExecutionResult", "output")):
        code, at = _child(part, name, path)
        if code:
            yield fields.provider_block(request, part, path, name, "code", string(code, key, at))
    for name in ("toolCall", "toolResponse"):
        if part.get(_key(part, name)):
            yield fields.provider_block(request, part, path, name)


def owns_tool(definition: Json) -> bool:
    """Whether a tool is a group of declarations or a built-in one, which has none of a definition's own keys."""
    return not {"name", "function", "custom", "type", "description", "parameters", "toolSpec"} & definition.keys()


def with_one_group(tools: list[Json]) -> list[Json]:
    """Merge the groups of functions, since some models take only one."""
    groups = [group["functionDeclarations"] for group in tools if group.keys() == {"functionDeclarations"}]
    if len(groups) < 2:
        return tools
    merged = {"functionDeclarations": [function for group in groups for function in group]}
    return [merged, *(group for group in tools if group.keys() != merged.keys())]


def for_counting(body: Json) -> Json:
    """Give the REST body, which the endpoint takes whole. It refuses the SDKs' spelling."""
    is_rest = "config" not in body and isinstance(body.get("contents"), list)
    return body if is_rest else write(read(body), "")


def write(request: Request, model: str) -> Json:
    """Write the REST body, which has no field for the model: that goes in the URL."""
    system, schema = writing.system_text(request), request.response_schema
    declarations = [
        present(name=tool.name, description=tool.description, parametersJsonSchema=tool.parameters)
        for tool in request.tools
        if not tool.builtin
    ]
    calling = present(
        mode="NONE" if request.tool_choice == "none" else "ANY",
        allowedFunctionNames=[request.forced_tool] if request.forced_tool else None,
    )
    return present(
        systemInstruction=system and {"parts": [{"text": system}]},
        contents=[
            {"role": "model" if is_assistant else "user", "parts": parts}
            for is_assistant, blocks in alternating_turns(request)
            if (parts := [part for block in blocks if (part := _write_part(block))])
        ],
        tools=declarations and [{"functionDeclarations": declarations}],
        toolConfig=None if request.tool_choice == "auto" else {"functionCallingConfig": calling},
        generationConfig=present(
            maxOutputTokens=request.max_output,
            responseMimeType="application/json" if schema or request.json_mode else None,
            responseJsonSchema=schema and schema.schema,
        ),
    )


def _write_part(block: Block) -> Json | None:
    match block:
        case Text() | Document():
            return {"text": writing.plain_text([block])}
        case Media():
            return {"inlineData": {"mimeType": block.mime, "data": writing.inline_data(block)}}
        case ToolCall():
            return {"functionCall": {"name": block.name, "args": block.parsed_arguments()}}
        case ToolResult(blocks=[Text(stored_as="json", text=text)]) if text.startswith("{"):
            return {"functionResponse": {"name": block.name, "response": json.loads(text)}}
        case ToolResult():
            return {"functionResponse": {"name": block.name, "response": {"result": writing.plain_text(block.blocks)}}}
    return None
