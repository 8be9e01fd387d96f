"""The request that a span's attributes or events hold, where an instrumentation was set to record content."""

from typing import Any

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.request import Json
from promptgauge.logs.base import first, known, object_in, parsed
from promptgauge.logs.otel.otlp import EVENT_NAME

_REDACTED = "__REDACTED__"  # OpenInference's stand-in for hidden text
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}  # by their events' names


def body_in(attributes: Json) -> Json | None:
    """Rebuild the request in a form that `read_request` takes. None if the span has no messages."""
    if "gen_ai.input.messages" in attributes:
        return _gen_ai(attributes)
    if "ai.prompt.messages" in attributes:
        return _body(parsed(attributes["ai.prompt.messages"]), _each_parsed(attributes.get("ai.prompt.tools")))
    if "gen_ai.prompt.0.role" in attributes:
        return _open_llmetry(attributes)
    if "llm.input_messages.0.message.role" in attributes or attributes.get("openinference.span.kind") == "LLM":
        body = _open_inference(attributes)
        return None if _REDACTED in str(body) else body
    return None


def is_prompt_event(event: Json) -> bool:
    """Say whether an event holds a message of a prompt, or all of one."""
    return str(event.get(EVENT_NAME)) in _ROLES or "gen_ai.input.messages" in event or "gen_ai.prompt" in event


def body_of_events(events: list[Json]) -> Json | None:
    """Rebuild the request from a span's prompt events. None if they have no text, as when content is not recorded."""
    messages = []
    for event in events:
        if "gen_ai.input.messages" in event:
            return _gen_ai(event)
        if "gen_ai.prompt" in event:
            return _body(parsed(event["gen_ai.prompt"]), [])
        fields = event | object_in(event.get("gen_ai.event.content"))
        blocks = parsed(fields.get("content"))
        content = blocks if dicts_in(blocks) else fields.get("content")
        role = _ROLES[event[EVENT_NAME]]
        message = _Fields(role=role, tool_call_id=fields.get("id") if role == "tool" else None)
        messages.append(_message(message, _typed(content), dicts_in(parsed(fields.get("tool_calls")))))
    has_text = any(message.get("content") for message in messages)
    return _body(messages, []) if has_text else None


def _typed(content: Any) -> Any:
    """Give a type to the text blocks of Bedrock's Converse, which have none."""
    return [{"type": "text", **block} if "text" in block else block for block in dicts_in(content)] or content


def _gen_ai(attributes: Json) -> Json | None:
    messages = parsed(attributes["gen_ai.input.messages"])
    instructions = parsed(attributes.get("gen_ai.system_instructions"))
    if instructions and isinstance(messages, list):
        parts = instructions if isinstance(instructions, list) else [{"type": "text", "content": instructions}]
        messages = [{"role": "system", "parts": parts}, *messages]
    return _body(messages, _each_parsed(attributes.get("gen_ai.tool.definitions")))


def _open_llmetry(attributes: Json) -> Json | None:
    messages = []
    for message in _numbered(attributes, "gen_ai.prompt"):
        calls = [_call(call["id"], call["name"], call["arguments"]) for call in _numbered(message, "tool_calls")]
        content = parsed(message["content"])
        is_blocks = bool(dicts_in(content)) and all("type" in block for block in dicts_in(content))
        messages.append(_message(message, content if is_blocks else message["content"], calls))
    tools = [
        {"name": tool["name"], "description": tool["description"]}
        | {"parameters": parsed(first(tool, "parameters", "input_schema", "arguments"))}
        for tool in _numbered(attributes, "llm.request.functions")
    ]
    return _body(messages, tools or _each_parsed(attributes.get("gen_ai.tool.definitions")))


def _open_inference(attributes: Json) -> Json | None:
    sent = object_in(attributes.get("input.value"))
    if "model" in sent and not sent.keys().isdisjoint({"messages", "input", "contents"}):
        return sent  # an SDK's own arguments, which are more exact than the flattened copy
    messages = []
    for entry in _numbered(attributes, "llm.input_messages"):
        message = _Fields({key.removeprefix("message."): value for key, value in entry.items()})
        calls = [
            _call(call["tool_call.id"], call["tool_call.function.name"], call["tool_call.function.arguments"])
            for call in _numbered(message, "tool_calls")
        ]
        blocks = [_open_inference_block(part) for part in _numbered(message, "contents")]
        messages.append(_message(message, blocks or message["content"], calls))
    return _body(messages, [parsed(tool["tool.json_schema"]) for tool in _numbered(attributes, "llm.tools")])


def _open_inference_block(part: Json) -> Json:
    if part["message_content.type"] == "image":
        return {"type": "image_url", "image_url": {"url": part["message_content.image.image.url"] or ""}}
    return known({"type": part["message_content.type"] or "text", "text": part["message_content.text"]})


class _Fields(dict[str, Any]):
    """Attributes, of which any may be missing."""

    def __missing__(self, key: str) -> None:
        return None


def _numbered(attributes: Json, prefix: str) -> list[_Fields]:
    """Gather attributes such as `prefix.0.role` into a list of objects."""
    items: dict[int, _Fields] = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            number, _, name = key[len(prefix) + 1 :].partition(".")
            if number.isdecimal() and len(number) < 10:
                items.setdefault(int(number), _Fields())[name] = value
    return [items[number] for number in sorted(items)]


def _message(fields: Json, content: Any, calls: list[Json]) -> Json:
    return known(
        {
            "role": fields["role"],
            "content": content,
            "tool_calls": calls or None,
            "tool_call_id": fields["tool_call_id"],
        }
    )


def _call(call_id: Any, name: Any, arguments: Any) -> Json:
    return known({"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}})


def _each_parsed(value: Any) -> list[Any]:
    """Read a list that is JSON text, or whose items are."""
    value = parsed(value)
    return [parsed(item) for item in value] if isinstance(value, list) else []


def _body(messages: Any, tools: list[Any]) -> Json | None:
    if not dicts_in(messages):  # or cut short by a limit on an attribute's length
        return None
    return {"messages": messages, "tools": tools} if tools else {"messages": messages}
