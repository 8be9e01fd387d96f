"""Anthropic Messages."""

from promptgauge.apis.anthropic.known import COUNTED
from promptgauge.apis.requests import fields, marks, writing
from promptgauge.apis.requests.definitions import read_function
from promptgauge.apis.requests.fields import dicts_in, mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.apis.requests.writing import present
from promptgauge.core.notices import Path
from promptgauge.core.request import (
    NO_PARAMETERS,
    Block,
    Document,
    Json,
    Media,
    Message,
    Request,
    ResponseSchema,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolChoice,
    ToolResult,
    alternating_turns,
    walk,
)
from promptgauge.core.text import compact_json

NAME = "anthropic-messages"
TITLE = "Anthropic Messages"
COUNTED_BY = "anthropic"

_OWN_KEYS = {"system", "anthropic_version", "stop_sequences", "output_config", "output_format", "mcp_servers"}
_OWN_BLOCKS = ("tool_use", "tool_result", "image", "document", "search_result", "redacted_thinking", "server_tool_use")
_CHAT_KEYS = {"response_format", "max_completion_tokens", "stream_options", "functions", "reasoning_effort"}
_CHAT_MESSAGE_KEYS = {
    "tool_calls",
    "name",
    "thinking_blocks",
    "reasoning_details",
    "reasoning_content",
    "cache_control",
}
_CHAT_BLOCKS = ("image_url", "file", "input_audio")
_CHOICES: dict[str, ToolChoice] = {"none": "none", "any": "any", "tool": "tool"}
_DEFAULT_TRIGGERS = {"clear_tool_uses": 100_000, "compact": 150_000}


def recognises(outline: BodyOutline) -> bool:
    """Whether a body is Anthropic's. A plain conversation is valid Chat Completions too, so its model decides."""
    tools = dicts_in(outline.body.get("tools"))
    if "messages" not in outline.body or any("function" in tool for tool in tools):
        return False
    if _OWN_KEYS & outline.body.keys() or any("input_schema" in tool for tool in tools):
        return True
    if outline.block_types.intersection(_OWN_BLOCKS) or "signature" in outline.block_keys:
        return True
    return (
        outline.model.startswith("claude")
        and not _CHAT_KEYS & outline.body.keys()
        and not outline.block_types.intersection(_CHAT_BLOCKS)
        and not outline.message_keys & _CHAT_MESSAGE_KEYS
        and all(message.get("role") in ("user", "assistant") for message in outline.messages)
    )


def read(body: Json) -> Request:
    request = Request(NAME, body, string(body, "model", ()) or None, maker="anthropic")
    if body.get("system"):
        request.messages.append(Message(("system",), "system", _content(request, body, "system", ())))
    request.messages += fields.conversation(request, _message)
    for tool, path in objects(body, "tools", ()):
        request.tools.append(_tool(tool, path))
        marks.note(request, tool, path, request.tools[-1])
    marks.note(request, body, (), None)
    choice = (
        {"type": body["tool_choice"]} if isinstance(body.get("tool_choice"), str) else mapping(body, "tool_choice", ())
    )
    request.tool_choice = _CHOICES.get(string(choice, "type", ("tool_choice",)), "auto")
    request.forced_tool = string(choice, "name", ("tool_choice",))
    request.parallel_calls = False if choice.get("disable_parallel_tool_use") else None
    read_settings(request, body, ())
    request.max_output = fields.whole_number(body, "max_tokens", ())
    request.remote_tools = bool(body.get("mcp_servers"))
    return request


def read_settings(request: Request, settings: Json, path: Path) -> None:
    """Read thinking and output settings, which Bedrock passes through under another key."""
    thinking = mapping(settings, "thinking", path) or fields.object_or_empty(settings.get("reasoning_config"))
    request.thinking = string(thinking, "type", (*path, "thinking")) or None
    request.thinking_budget = fields.whole_number(thinking, "budget_tokens", (*path, "thinking"))
    request.speed = "fast" if settings.get("speed") == "fast" else None
    config = mapping(settings, "output_config", path)
    request.effort = string(config, "effort", (*path, "output_config")) or None
    for parent, key, at in ((settings, "output_format", path), (config, "format", (*path, "output_config"))):
        if schema := mapping(mapping(parent, key, at), "schema", (*at, key)):
            request.response_schema = ResponseSchema((*at, key), schema)
    budget, at = mapping(config, "task_budget", (*path, "output_config")), (*path, "output_config", "task_budget")
    request.task_budget = fields.whole_number(budget, "remaining", at) or fields.whole_number(budget, "total", at)
    request.interleaves_thinking = "interleaved-thinking" in str(
        settings.get("betas") or settings.get("anthropic_beta")
    )
    read_context_edits(request, settings)


def read_context_edits(request: Request, settings: Json) -> None:
    """Read which thinking the provider keeps, and the lowest thresholds past which it shortens the prompt."""
    tokens: list[int] = []
    calls: list[int] = []
    for edit in dicts_in(fields.object_or_empty(settings.get("context_management")).get("edits")):
        kind = str(edit.get("type")).rpartition("_")[0]
        if kind == "clear_thinking":
            keep = fields.object_or_empty(edit.get("keep"))
            request.keeps_thinking = "all" in (edit.get("keep"), keep.get("type"))
            request.thinking_turns = fields.whole_number(keep, "value", ("context_management", "edits", "keep"))
        elif default := _DEFAULT_TRIGGERS.get(kind):
            trigger = fields.object_or_empty(edit.get("trigger"))
            threshold = trigger["value"] if isinstance(trigger.get("value"), int) else default
            (calls if trigger.get("type") == "tool_uses" else tokens).append(threshold)
    request.shortened_at_tokens, request.shortened_at_calls = min(tokens, default=None), min(calls, default=None)


def _tool(tool: Json, path: Path) -> Tool:
    kind = string(tool, "type", path)
    if kind in ("", "custom"):
        return read_function(tool, path)
    return Tool(path, string(tool, "name", path) or kind, deferred=bool(tool.get("defer_loading")), builtin=kind)


def _message(request: Request, message: Json, path: Path) -> Message:
    return Message(path, fields.role_of(message, path), _content(request, message, "content", path))


def _content(request: Request, parent: Json, key: str, path: Path) -> list[Block]:
    if isinstance(content := parent.get(key), str):
        return [Text((*path, key), content)]
    blocks: list[Block] = []
    for block, at in objects(parent, key, path):
        if len(block) == 2 and block.get("type") == "text" and type(block.get("text")) is str:
            blocks.append(Text((*at, "text"), block["text"]))
            continue
        blocks.append(read_block(request, block, at))
        marks.note(request, block, at, blocks[-1])
    return blocks


def read_block(request: Request, block: Json, path: Path) -> Block:
    """Read one block of content."""
    match kind := string(block, "type", path):
        case "text":
            return Text((*path, "text"), string(block, "text", path), cites=bool(block.get("citations")))
        case "tool_use":
            arguments = fields.arguments_of(block.get("input"))
            return ToolCall(path, string(block, "id", path), string(block, "name", path), arguments)
        case "tool_result":
            content = _content(request, block, "content", path)
            return ToolResult(path, string(block, "tool_use_id", path), content, is_error=bool(block.get("is_error")))
        case "thinking":
            return Thinking(path, string(block, "thinking", path), string(block, "signature", path))
        case "redacted_thinking":
            return Thinking(path, "", string(block, "data", path))
        case "image" | "document":
            file = _source(request, block, path)
            if isinstance(file, Media | Document):
                file.citations = bool(mapping(block, "citations", path).get("enabled"))
            return file
        case "search_result":
            return _document(block, path, _content(request, block, "content", path), string(block, "source", path))
        case "tool_reference" | "tool_addition":
            reference = fields.object_or_empty(block.get("tool")) or block
            name = str(reference.get("tool_name") or reference.get("name"))
            return fields.other_block(
                block, path, kind, "found_tool" if kind == "tool_reference" else "added_tool", name
            )
        case "tool_removal":
            return fields.other_block(block, path, kind)
        case "compaction":
            return fields.provider_block(request, block, path, kind, "summary", str(block.get("content") or ""))
        case "server_tool_use" | "mcp_tool_use":
            call = f"{block.get('name')}({compact_json(block.get('input'))})"
            return fields.provider_block(request, block, path, kind, "provider_call", call)
    if kind == "container_upload" or kind.endswith("_tool_result"):
        return fields.provider_block(request, block, path, kind)
    return fields.unknown_block(request, block, path, kind)


def _source(request: Request, block: Json, path: Path) -> Block:
    source, at = mapping(block, "source", path), (*path, "source")
    title = string(block, "title", path)
    match source.get("type"):
        case "text":
            return _document(block, path, [fields.text_at(source, "data", at)])
        case "content":
            content = _content(request, source, "content", at)
            if not all(isinstance(inner, Text) for inner in content):
                fields.note_unseen(request, (*at, "content"), "holds images, which are not counted")
            return _document(block, path, content)
        case "base64":
            return fields.attachment(
                path, (*at, "data"), string(source, "media_type", at), string(source, "data", at), title
            )
    return Media(
        path, "image" if block["type"] == "image" else "pdf", url=string(source, "url", at) or None, name=title
    )


def _document(block: Json, path: Path, content: list[Block], source: str = "") -> Document:
    texts = [inner for inner in walk(content) if isinstance(inner, Text)]
    citations = bool(mapping(block, "citations", path).get("enabled"))
    return Document(path, texts, string(block, "title", path), string(block, "context", path), source, citations)


def owns_tool(definition: Json) -> bool:
    return "input_schema" in definition


def for_counting(body: Json) -> Json:
    return writing.only(body, COUNTED)


def write(request: Request, model: str) -> Json:
    schema = request.response_schema
    choice = present(type=request.tool_choice, name=request.forced_tool or None)
    return present(
        model=model,
        max_tokens=request.max_output,
        system=writing.system_text(request),
        messages=[
            {"role": "assistant" if is_assistant else "user", "content": content}
            for is_assistant, blocks in alternating_turns(request)
            if (content := _write_blocks(blocks))
        ],
        tools=[
            present(
                name=tool.name,
                description=tool.description,
                input_schema=tool.parameters or NO_PARAMETERS,
                input_examples=tool.examples,
            )
            for tool in request.tools
            if not tool.builtin
        ],
        tool_choice=None if request.tool_choice == "auto" else choice,
        output_config=schema and {"format": {"type": "json_schema", "schema": schema.schema}},
    )


def _write_blocks(blocks: list[Block]) -> list[Json]:
    return [written for block in blocks if (written := _write_block(block))]


def _write_block(block: Block) -> Json | None:
    match block:
        case Text(text=text) if text:
            return {"type": "text", "text": text}
        case Document():
            source = {"type": "text", "media_type": "text/plain", "data": writing.plain_text([block])}
            return present(type="document", source=source, title=block.title or None, context=block.context or None)
        case Media():
            inline = {"type": "base64", "media_type": block.mime}
            source = {"type": "url", "url": block.url} if block.url else {**inline, "data": writing.inline_data(block)}
            return {"type": "image" if block.kind == "image" else "document", "source": source}
        case ToolCall():
            return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.parsed_arguments()}
        case ToolResult():
            content = _write_blocks(block.blocks)
            return present(type="tool_result", tool_use_id=block.id, content=content, is_error=block.is_error or None)
    return None
