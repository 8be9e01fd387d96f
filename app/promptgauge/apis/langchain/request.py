"""LangChain's messages: objects and their `model_dump`, `dumpd`, `messages_to_dict`, and (role, content) pairs."""

from collections.abc import Iterator
from typing import Any

from promptgauge.apis.anthropic import request as anthropic
from promptgauge.apis.langchain.known import wrapper_of
from promptgauge.apis.openai_chat import request as openai_chat
from promptgauge.apis.requests import fields, marks
from promptgauge.apis.requests.fields import dicts_in, mapping, objects, string
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.notices import Path
from promptgauge.core.request import Block, Document, Json, Message, Request, Text, Thinking, ToolCall, ToolResult

NAME = "langchain"
TITLE = "LangChain messages"

_MESSAGE_TYPES = ("human", "ai", "system", "tool", "chat", "function")
_MIMES = {"image": "image/png", "audio": "audio/wav", "video": "video/mp4", "file": "", "text-plain": "text/plain"}
_CHAT_BLOCKS = ("image_url", "input_audio", "refusal", "file", "video_url", "audio_url", "document_url")


def is_message(item: Json) -> bool:
    """Whether this is one of LangChain's messages, in any of its dumps."""
    if "lc" in item:
        return "content" in fields.object_or_empty(item.get("kwargs"))
    return (
        "role" not in item and _plain_name(item.get("type")) in _MESSAGE_TYPES and ("content" in item or "data" in item)
    )


def recognises(outline: BodyOutline) -> bool:
    """Whether the messages are LangChain's. Its calls and files also stand in those of Chat Completions."""
    listed = outline.body.get("messages")
    if isinstance(listed, list) and len(outline.messages) < len(listed):
        return any(isinstance(item, list) for item in listed) or any(map(is_message, outline.messages))
    keys = outline.message_keys
    if "additional_kwargs" in keys or ("type" in keys and any(map(is_message, outline.messages))):
        return True
    if "tool_calls" in keys and any(
        "args" in call for message in outline.messages for call in dicts_in(message.get("tool_calls"))
    ):
        return True
    if not outline.block_keys & {"base64", "source_type", "mime_type", "url"}:
        return False
    return any(str(block.get("type")) in _MIMES and "mediaType" not in block for block in outline.blocks)


def read(body: Json) -> Request:
    request = Request(NAME, body)
    listed: Any = body.get("messages")
    path: Path = ("messages",)
    if isinstance(listed, list) and len(listed) == 1 and dicts_in(listed[0]):  # callbacks get a batch of one
        listed, path = listed[0], (*path, 0)
    if not isinstance(listed, list):
        fields.refuse(path, "a list", listed)
    request.messages = [_message(request, item, (*path, index)) for index, item in enumerate(listed)]
    openai_chat.read_settings(request)
    return request


def _plain_name(name: object) -> str:
    """Spell a type plainly: `AIMessageChunk` as `ai`."""
    return str(name).lower().removesuffix("chunk").removesuffix("message")


def _message(request: Request, item: Any, path: Path) -> Message:
    if isinstance(item, str):
        return Message(path, "user", [Text(path, item)])
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):
        return Message(path, fields.role_of({"role": item[0]}, path), _content(request, item[1], (*path, 1)))
    if not isinstance(item, dict):
        fields.refuse(path, "a message", item)
    wrapper = wrapper_of(item)
    message, at = (item[wrapper], (*path, wrapper)) if wrapper else (item, path)
    extra, extra_at = mapping(message, "additional_kwargs", at), (*at, "additional_kwargs")
    kind = (
        item["id"][-1] if wrapper == "kwargs" and isinstance(item.get("id"), list) and item["id"] else item.get("type")
    )
    named = extra.get("__openai_role__") or message.get("role") or (kind and _plain_name(kind))
    role = fields.role_of({"role": named}, at)
    blocks = _content(request, message.get("content"), (*at, "content"))
    name = string(message, "name", at) or string(extra, "name", extra_at)
    if role == "tool":
        call_id, is_error = string(message, "tool_call_id", at), message.get("status") == "error"
        blocks = [ToolResult(path, call_id, blocks, name, is_error)]
    else:
        if extra.get("reasoning_content"):
            blocks.insert(0, Thinking((*extra_at, "reasoning_content"), string(extra, "reasoning_content", extra_at)))
        if extra.get("refusal"):
            blocks.append(fields.text_at(extra, "refusal", extra_at))
        in_content = {block.id for block in blocks if isinstance(block, ToolCall)}
        blocks += [call for call in _calls(message, at) if call.id not in in_content]
    if blocks:
        marks.note(request, message, at, blocks[-1])
    return Message(path, role, blocks, "" if role == "tool" else name)


def _calls(message: Json, path: Path) -> Iterator[ToolCall]:
    """Read a message's calls.

    The provider's spelling stays under `additional_kwargs`, and is sent only where nothing was parsed from it.
    """
    calls = [*objects(message, "tool_calls", path), *objects(message, "invalid_tool_calls", path)]
    if not calls:
        extra, at = mapping(message, "additional_kwargs", path), (*path, "additional_kwargs")
        calls = [*objects(extra, "tool_calls", at), *objects(extra, "function_call", at)]
    return (_call(call, at) for call, at in calls)


def _call(call: Json, path: Path) -> ToolCall:
    read = openai_chat.read_call(call, path)
    read.id = string(call, "call_id", path) or read.id
    if "args" in call:
        read.arguments = fields.arguments_of(call["args"])
    return read


def _content(request: Request, content: Any, path: Path) -> list[Block]:
    if isinstance(content, str):
        return [Text(path, content)] if content else []  # a reply with only calls has an empty text, which is not sent
    if not isinstance(content, list | None):
        fields.refuse(path, "text or a list", content)
    blocks: list[Block] = []
    for index, block in enumerate(content or []):
        at = (*path, index)
        if isinstance(block, str):
            blocks.append(Text(at, block))
        elif isinstance(block, dict):
            blocks.append(_block(request, block, at))
            marks.note(request, block, at, blocks[-1])
        else:
            fields.refuse(at, "an object", block)
    return blocks


def _block(request: Request, block: Json, path: Path) -> Block:
    """Read one of LangChain's standard blocks, or one of the provider that it came from."""
    kind = string(block, "type", path)
    if kind in ("tool_call", "function_call"):
        return _call(block, path)
    if kind == "reasoning":
        sealed = string(mapping(block, "extras", path), "signature", path) or string(block, "encrypted_content", path)
        return Thinking(path, string(block, "reasoning", path), sealed)
    if kind in _MIMES and not {"source", "file"} & block.keys():
        return _file(block, kind, path)
    if kind in _CHAT_BLOCKS:
        return openai_chat.read_block(request, block, path)
    return anthropic.read_block(request, block, path)


def _file(block: Json, kind: str, path: Path) -> Block:
    name = string(block, "filename", path) or string(block, "title", path)
    if block.get("text"):
        return Document(path, [fields.text_at(block, "text", path)], name, string(block, "context", path))
    key = next((key for key in ("base64", "data") if block.get(key)), "url")
    detail = string(block, "detail", path) or string(mapping(block, "extras", path), "detail", path)
    return fields.file_in(block, key, path, path, string(block, "mime_type", path) or _MIMES[kind], name, detail)
