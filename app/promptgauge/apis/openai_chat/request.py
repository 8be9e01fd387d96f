"""OpenAI Chat Completions, and the hosts that copy it."""

from collections.abc import Callable, Iterator

from promptgauge.apis.anthropic import request as anthropic
from promptgauge.apis.openai_chat.known import COUNTED, is_bare_schema
from promptgauge.apis.requests import fields, marks, writing
from promptgauge.apis.requests.definitions import read_function
from promptgauge.apis.requests.fields import mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.apis.requests.writing import present
from promptgauge.core.notices import Notice, Path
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
    ToolChoice,
    ToolResult,
)

NAME = "openai-chat"
TITLE = "OpenAI Chat Completions"
COUNTED_BY = "vllm"

_CHOICES: dict[str, ToolChoice] = {"none": "none", "required": "any", "any": "any"}
_URL_KINDS: dict[str, MediaKind] = {
    "image_url": "image",
    "video_url": "video",
    "audio_url": "audio",
    "document_url": "pdf",
}


def recognises(outline: BodyOutline) -> bool:
    return "messages" in outline.body


def read(body: Json) -> Request:
    request = Request(NAME, body)
    request.messages = fields.conversation(request, _message)
    read_settings(request)
    return request


def read_settings(request: Request) -> None:
    """Read everything but the messages, which libraries write in their own ways."""
    body = request.body
    request.model = string(body, "model", ()) or None
    for tool, path in (*objects(body, "tools", ()), *objects(body, "functions", ())):
        request.tools.append(read_tool(tool, path))
        if mapping(tool, "function", path).get("arguments"):
            text = "is not counted, since hosts drop it and the model never sees it. A schema belongs under parameters."
            request.notices.append(Notice(text, path=(*path, "function", "arguments")))
        marks.note(request, tool, path, request.tools[-1])
        marks.note(request, mapping(tool, "function", path), (*path, "function"), request.tools[-1])
    marks.read_options(request)
    read_tool_choice(request, body.get("tool_choice") or body.get("function_call"))
    response_format = mapping(body, "response_format", ())
    request.response_schema = read_schema(
        mapping(response_format, "json_schema", ("response_format",)), ("response_format", "json_schema")
    )
    request.json_mode = response_format.get("type") == "json_object"
    request.safety_prompt = body.get("safe_prompt") is True
    read_reasoning(request)
    anthropic.read_context_edits(request, body)
    request.max_output = fields.whole_number(body, "max_completion_tokens", ()) or fields.whole_number(
        body, "max_tokens", ()
    )
    venice = mapping(body, "venice_parameters", ())
    if venice and venice.get("include_venice_system_prompt") is not False:
        fields.note_unseen(request, ("venice_parameters",), "leaves on the host's own system prompt")
    for key in ("web_search_options", "plugins", "enable_search"):
        if body.get(key) not in (None, False, []):
            request.web_search = True
            fields.note_unseen(request, (key,), "lets the provider add search results")


def read_reasoning(request: Request) -> None:
    """Read the effort and the thinking switch, under the names that OpenAI, gateways and open models' hosts use."""
    body = request.body | mapping(request.body, "extra_body", ())
    reasoning, thinking = fields.object_or_empty(body.get("reasoning")), fields.object_or_empty(body.get("thinking"))
    request.template_options = mapping(body, "chat_template_kwargs", ()) or mapping(body, "chat_template_args", ())
    request.effort = string(body, "reasoning_effort", ()) or string(reasoning, "effort", ("reasoning",)) or None
    request.thinking_budget = fields.whole_number(thinking, "budget_tokens", ("thinking",)) or fields.whole_number(
        reasoning, "max_tokens", ("reasoning",)
    )
    switch = request.template_options.get("enable_thinking", body.get("enable_thinking"))
    if isinstance(switch, bool):
        request.thinking = "enabled" if switch else "disabled"
    elif thinking.get("type"):
        request.thinking = string(thinking, "type", ("thinking",))
    elif request.effort == "none" or reasoning.get("enabled") is False:
        request.thinking = "disabled"
    elif request.effort or request.thinking_budget or reasoning.get("enabled"):
        request.thinking = "requested"


def read_tool(tool: Json, path: Path) -> Tool:
    """Read a tool in the nested spelling of Chat Completions or the flat one of Responses."""
    kind = string(tool, "type", path) or "function"
    nested = mapping(tool, kind, path)
    definition = nested or tool
    if kind not in ("function", "custom"):
        return Tool(path, string(definition, "name", path) or kind, builtin=kind)
    read = read_function(definition, path, (*path, kind) if nested else path)
    if kind == "custom" and read.parameters is None:
        read.grammar = _grammar(definition)
    return read


def _grammar(definition: Json) -> str:
    """Read a custom tool's grammar, which Chat Completions nests one level deeper than Responses does."""
    wrapper = fields.object_or_empty(definition.get("format"))
    return str((fields.object_or_empty(wrapper.get("grammar")) or wrapper).get("definition") or "")


def read_tool_choice(request: Request, choice: object) -> None:
    """Read which tool the model must call, if any, and whether calls may be parallel."""
    request.parallel_calls = fields.flag(request.body, "parallel_tool_calls")
    if isinstance(choice, str):
        request.tool_choice = _CHOICES.get(choice, "auto")
    elif isinstance(choice, dict):
        path = ("tool_choice",)
        nested = (mapping(choice, key, path) for key in ("function", "custom", "allowed_tools"))
        choice = next(filter(None, nested), choice)
        request.forced_tool = string(choice, "name", path)
        request.tool_choice = "tool" if request.forced_tool else _CHOICES.get(string(choice, "mode", path), "auto")


def read_schema(wrapper: Json, path: Path) -> ResponseSchema | None:
    """Read a response schema, bare or with its name."""
    if is_bare_schema(wrapper):
        return ResponseSchema(path, wrapper)
    if not (schema := mapping(wrapper, "schema", path)):
        return None
    description = string(wrapper, "description", path) or None
    return ResponseSchema(path, schema, string(wrapper, "name", path), description, fields.flag(wrapper, "strict"))


def _message(request: Request, message: Json, path: Path) -> Message:
    role = fields.role_of(message, path)
    blocks = read_content(request, message, "content", path, read_block)
    name = string(message, "name", path)
    if role == "tool":
        result = ToolResult(path, string(message, "tool_call_id", path), blocks, name)
        marks.note(request, message, path, result)
        return Message(path, role, [result])
    blocks = [*_thinking(request, message, path), *blocks]
    if message.get("refusal"):
        blocks.append(fields.text_at(message, "refusal", path))
    for key in ("tool_calls", "function_call"):
        for call, at in objects(message, key, path):
            blocks += [*_signature(call, at), read_call(call, at)]
            marks.note(request, call, at, blocks[-1])
    if blocks:
        marks.note(request, message, path, blocks[-1])
    return Message(path, role, blocks, name)


def _thinking(request: Request, message: Json, path: Path) -> list[Thinking]:
    """Read a message's thinking.

    Gateways return the same thinking both as signed blocks and as plain text, and send on only one of them.
    """
    blocks = []
    for block, at in objects(
        message, "thinking_blocks" if message.get("thinking_blocks") else "reasoning_details", path
    ):
        text = string(block, "thinking", at) or string(block, "text", at) or string(block, "summary", at)
        blocks.append(Thinking(at, text, string(block, "signature", at) or string(block, "data", at)))
    key = "reasoning_content" if message.get("reasoning_content") else "reasoning"
    if not message.get(key) or any(block.text for block in blocks):
        return blocks
    if not isinstance(message[key], str):
        fields.note_unseen(request, (*path, key), "is not text, and is not counted")
        return blocks
    return [Thinking((*path, key), message[key]), *blocks]


def _signature(call: Json, path: Path) -> list[Thinking]:
    """Read Gemini's thought signature, where Google's own Chat endpoint and LiteLLM put it."""
    google = mapping(mapping(call, "extra_content", path), "google", (*path, "extra_content"))
    holder, at = (google, (*path, "extra_content", "google"))
    if not holder:
        holder, at = mapping(call, "provider_specific_fields", path), (*path, "provider_specific_fields")
    sealed = string(holder, "thought_signature", at)
    return [Thinking((*at, "thought_signature"), "", sealed)] if sealed else []


def read_call(call: Json, path: Path) -> ToolCall:
    """Read a call to a function or to a custom tool."""
    function = mapping(call, "function", path) or mapping(call, "custom", path) or call
    arguments = fields.arguments_of(function.get("arguments", function.get("input")))
    return ToolCall(path, string(call, "id", path), string(function, "name", path), arguments)


def read_content(
    request: Request, parent: Json, key: str, path: Path, read: Callable[[Request, Json, Path], Block]
) -> list[Block]:
    """Read a field that holds a text, or a list of blocks for `read`, and note their cache marks."""
    if isinstance(content := parent.get(key), str):
        return [Text((*path, key), content)]
    blocks = []
    for block, at in objects(parent, key, path):
        blocks.append(read(request, block, at))
        marks.note(request, block, at, blocks[-1])
    return blocks


def read_block(request: Request, block: Json, path: Path) -> Block:
    """Read one part of a message's content."""
    kind = string(block, "type", path)
    if kind in ("text", "refusal"):
        return fields.text_at(block, kind, path)
    if kind in _URL_KINDS:
        if isinstance(block.get(kind), str):
            return fields.linked(path, (*path, kind), block[kind], _URL_KINDS[kind])
        link = mapping(block, kind, path)
        url, detail = string(link, "url", path), string(link, "detail", path)
        return fields.linked(path, (*path, kind, "url"), url, _URL_KINDS[kind], detail=detail)
    if kind == "file":
        return read_file(mapping(block, "file", path), path, (*path, "file"))
    if kind == "input_audio":
        return read_audio(block, path)
    if kind == "thinking":
        text = writing.plain_text(read_content(request, block, "thinking", path, read_block))
        return Thinking(path, text, string(block, "signature", path))
    return fields.unknown_block(request, block, path, kind)


def read_file(file: Json, path: Path, file_path: Path) -> Block:
    """Read a file that is inline, or given by its address or id."""
    data, name = string(file, "file_data", file_path), string(file, "filename", file_path)
    if not data:
        return Media(path, "file", url=string(file, "file_url", file_path) or None, name=name)
    return fields.file_in(file, "file_data", file_path, path, "", name, string(file, "detail", file_path))


def read_audio(block: Json, path: Path) -> Media:
    """Read inline audio."""
    audio = block["input_audio"] if isinstance(block.get("input_audio"), dict) else {}
    return Media(path, "audio", f"audio/{string(audio, 'format', path)}", string(audio, "data", path))


def owns_tool(definition: Json) -> bool:
    return "function" in definition or "custom" in definition


def for_counting(body: Json) -> Json:
    return writing.only(body, COUNTED)


def write(request: Request, model: str) -> Json:
    schema = request.response_schema
    choices = {
        "none": "none",
        "any": "required",
        "tool": {"type": "function", "function": {"name": request.forced_tool}},
    }
    return present(
        model=model,
        messages=[written for message in request.messages for written in _write_message(message)],
        tools=[{"type": "function", "function": write_tool(tool)} for tool in request.tools if not tool.builtin],
        tool_choice=choices.get(request.tool_choice),
        parallel_tool_calls=request.parallel_calls if request.tools else None,
        response_format={"type": "json_schema", "json_schema": write_schema(schema)} if schema else json_mode(request),
        max_completion_tokens=request.max_output,
    )


def json_mode(request: Request) -> Json | None:
    """Write the response format for JSON mode, if the request is in it."""
    return {"type": "json_object"} if request.json_mode else None


def write_tool(tool: Tool) -> Json:
    """Write a function's definition, without the wrapper that Chat Completions puts around it."""
    return present(name=tool.name, description=tool.description, parameters=tool.parameters, strict=tool.strict)


def write_schema(schema: ResponseSchema) -> Json:
    """Write a response schema with its name."""
    name = schema.name or "response"
    return present(name=name, description=schema.description, schema=schema.schema, strict=schema.strict)


def _write_message(message: Message) -> Iterator[Json]:
    content: list[Json] = []
    calls: list[Json] = []
    for block in message.blocks:
        match block:
            case ToolResult():
                yield {"role": "tool", "tool_call_id": block.id, "content": writing.plain_text(block.blocks)}
            case ToolCall():
                function = {"name": block.name, "arguments": block.arguments}
                calls.append({"id": block.id, "type": "function", "function": function})
            case Text() | Document():
                content.append({"type": "text", "text": writing.plain_text([block])})
            case Media(kind="image"):
                image = present(url=writing.media_url(block), detail=writing.image_detail(block))
                content.append({"type": "image_url", "image_url": image})
            case Media():
                file = {"filename": block.name or "file", "file_data": writing.media_url(block)}
                content.append({"type": "file", "file": file})
    if content or calls:
        simplest = content[0]["text"] if len(content) == 1 and "text" in content[0] else content
        yield present(role=message.role, name=message.name or None, content=simplest, tool_calls=calls)
