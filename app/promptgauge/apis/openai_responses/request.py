"""OpenAI Responses."""

from collections.abc import Iterator

from promptgauge.apis.openai_chat import request as openai_chat
from promptgauge.apis.openai_responses.known import COUNTED
from promptgauge.apis.requests import fields, marks, writing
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
    Namespace,
    Other,
    Request,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolResult,
)
from promptgauge.core.text import compact_json

NAME = "openai-responses"
TITLE = "OpenAI Responses"
COUNTED_BY = "openai"

_KEEPS_THINKING = {"all_turns": True, "current_turn": False}


def recognises(outline: BodyOutline) -> bool:
    body = outline.body
    has_input = isinstance(body.get("input"), str | list) or "previous_response_id" in body
    has_input = has_input or "id" in fields.object_or_empty(body.get("prompt"))
    return has_input and "messages" not in body


def read(body: Json) -> Request:
    request = Request(NAME, body, string(body, "model", ()) or None, maker="openai", itemised=True)
    if body.get("instructions"):
        instructions = fields.text_at(body, "instructions", ())
        request.messages.append(Message(("instructions",), "system", [instructions], stands_apart=True))
    if isinstance(body.get("input"), str):
        request.messages.append(Message(("input",), "user", [fields.text_at(body, "input", ())]))
    else:
        request.messages += [_item(request, item, path) for item, path in objects(body, "input", ())]
    request.tools = read_tools(body, ()) + _take_opening_tools(request)
    marks.read_options(request)
    openai_chat.read_tool_choice(request, body.get("tool_choice"))
    text_format = mapping(mapping(body, "text", ()), "format", ("text",))
    request.response_schema = openai_chat.read_schema(text_format, ("text", "format"))
    reasoning = mapping(body, "reasoning", ())
    request.json_mode = text_format.get("type") == "json_object"
    openai_chat.read_reasoning(request)
    request.keeps_thinking = _KEEPS_THINKING.get(string(reasoning, "context", ("reasoning",)))
    request.max_output = fields.whole_number(body, "max_output_tokens", ())
    if reasoning.get("mode") == "pro":
        fields.note_unseen(request, ("reasoning", "mode"), "makes the provider read the prompt several times")
    return request


def read_tools(parent: Json, path: Path) -> list[Tool]:
    """Read the tools of a body or of an item that loads some, with each namespace's members in its place."""
    tools = []
    for tool, tool_path in objects(parent, "tools", path):
        if tool.get("type") != "namespace":
            tools.append(openai_chat.read_tool(tool, tool_path))
            continue
        namespace = Namespace(string(tool, "name", tool_path), string(tool, "description", tool_path))
        for member, member_path in objects(tool, "tools", tool_path):
            tools.append(openai_chat.read_tool(member, member_path))
            tools[-1].namespace = namespace
    return tools


def _take_opening_tools(request: Request) -> list[Tool]:
    """Take out the items that define tools before the conversation begins, which is how Codex sends all of its own."""
    tools: list[Tool] = []
    for message in list(request.messages):
        match message.blocks:
            case [Other(kind="additional_tools", definitions=definitions)]:
                tools += definitions
                request.messages.remove(message)
            case _ if not message.is_system:
                break
    for tool in tools:
        tool.deferred, tool.is_item = False, True
    return tools


def _item(request: Request, item: Json, path: Path) -> Message:
    kind = string(item, "type", path) or ("message" if "role" in item or "id" not in item else "item_reference")
    if kind == "message":
        role, blocks = fields.role_of(item, path), _content(request, item, "content", path)
        return Message(path, role, blocks, commentary=role == "assistant" and item.get("phase") == "commentary")
    call_id = string(item, "call_id", path)
    if kind in ("function_call", "custom_tool_call"):
        arguments = fields.arguments_of(item.get("arguments", item.get("input")))
        name, namespace = string(item, "name", path), string(item, "namespace", path)
        return Message(path, "assistant", [ToolCall(path, call_id, name, arguments, namespace, bool(item.get("id")))])
    if kind in ("function_call_output", "custom_tool_call_output"):
        return Message(path, "tool", [ToolResult(path, call_id, _content(request, item, "output", path))])
    if kind == "reasoning":
        text = "".join(string(part, "text", part_path) for part, part_path in objects(item, "content", path))
        sealed = string(item, "encrypted_content", path) or string(item, "id", path)
        return Message(path, "assistant", [Thinking(path, text, sealed)])
    if kind in ("additional_tools", "tool_search_output"):
        block = fields.other_block(item, path, kind, "definitions")
        block.definitions = read_tools(item, path)
    elif kind == "tool_search_call":
        block = fields.other_block(item, path, kind, "tool_search", compact_json(item.get("arguments")))
    elif kind == "compaction":
        block = fields.provider_block(request, item, path, kind, "summary")
    elif kind == "item_reference" or kind.startswith("mcp_") or kind.endswith(("_call", "_call_output")):
        block = fields.provider_block(request, item, path, kind)
    else:
        block = fields.unknown_block(request, item, path, kind)
    return Message(path, "tool" if kind.endswith("_output") else "assistant", [block])


def _content(request: Request, parent: Json, key: str, path: Path) -> list[Block]:
    return openai_chat.read_content(request, parent, key, path, _block)


def _block(request: Request, block: Json, path: Path) -> Block:
    match kind := string(block, "type", path):
        case "input_text" | "output_text" | "text":
            return fields.text_at(block, "text", path)
        case "refusal":
            return fields.text_at(block, "refusal", path)
        case "input_image":
            url, detail = string(block, "image_url", path), string(block, "detail", path)
            return fields.linked(path, (*path, "image_url"), url, "image", detail=detail)
        case "input_file":
            return openai_chat.read_file(block, path, path)
        case "input_audio":
            return openai_chat.read_audio(block, path)
    return fields.unknown_block(request, block, path, kind)


def owns_tool(definition: Json) -> bool:
    return "type" in definition and not {"function", "custom", "input_schema", "inputSchema"} & definition.keys()


def for_counting(body: Json) -> Json:
    return writing.only(body, COUNTED)


def write(request: Request, model: str) -> Json:
    schema, json_mode = request.response_schema, openai_chat.json_mode(request)
    choices = {"none": "none", "any": "required", "tool": {"type": "function", "name": request.forced_tool}}
    return present(
        model=model,
        input=[item for message in request.messages for item in _write_items(message)],
        tools=[{"type": "function", **openai_chat.write_tool(tool)} for tool in request.tools if not tool.builtin],
        tool_choice=choices.get(request.tool_choice),
        parallel_tool_calls=request.parallel_calls if request.tools else None,
        text=present(format={"type": "json_schema", **openai_chat.write_schema(schema)} if schema else json_mode),
        max_output_tokens=request.max_output,
    )


def _write_items(message: Message) -> Iterator[Json]:
    text_type = "output_text" if message.role == "assistant" else "input_text"
    content: list[Json] = []
    calls: list[Json] = []
    for block in message.blocks:
        match block:
            case ToolResult():
                yield {"type": "function_call_output", "call_id": block.id, "output": writing.plain_text(block.blocks)}
            case ToolCall(id=call_id, name=name, arguments=arguments):
                calls.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
            case Text() | Document():
                content.append({"type": text_type, "text": writing.plain_text([block])})
            case Media(kind="image"):
                detail = writing.image_detail(block)
                content.append(
                    {"type": "input_image", "image_url": writing.media_url(block), "detail": detail or "auto"}
                )
            case Media(name=name):
                content.append(
                    {"type": "input_file", "filename": name or "file", "file_data": writing.media_url(block)}
                )
    if content:
        yield {"role": message.role, "content": content}
    yield from calls
