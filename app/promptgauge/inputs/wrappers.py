"""Finding the body inside a batch line, a log record, a count call or a bare list of messages, and its error."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from promptgauge.apis.langchain.request import is_message
from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.bounds import plain_json
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json, from_base64
from promptgauge.inputs.rejections import read_rejection

_URL_MODEL = re.compile(r"/(?:models?|deployments)/([^/?]+?)(?::[a-z][A-Za-z]+(?:\?|$)|/)")
_SEARCH_DEPTH = 4
_ERROR_KEY = re.compile(r"err(?:or|$|_)|exc(?:eption|_)|traceback|failure|^(?:msg|detail|status_?message)$", re.I)
_STATUS_KEY = re.compile(r"status|level|severity", re.I)
_FAILED = re.compile(r"[45]\d\d|error|fail\w+", re.I)
_MAX_ERROR = 20_000  # characters of each text that may be an error
# How the address of a call to a model ends. Counting endpoints take the same bodies, and bill nothing.
_ENDPOINTS = (
    "/completions",
    "/messages",
    "/responses",
    "/responses/compact",
    "/embeddings",
    "/interactions",
    "generatecontent",
    "rawpredict",
    "/converse",
    "/converse-stream",
    "/invoke",
    "/invoke-with-response-stream",
    "/api/chat",
    "/api/generate",
)


def is_model_path(path: str) -> bool:
    """Whether a POST to this path of an address is a call to a model."""
    return path.lower().rstrip("/").endswith(_ENDPOINTS)


def model_in_url(url: str) -> str | None:
    """Find the model in an address, where Gemini, Vertex, Bedrock and Azure name it."""
    found = _URL_MODEL.search(url)
    return unquote(found[1]) if found else None


def unwrap(value: Any) -> tuple[Json, str | None]:
    """Find the outermost body in `value`, and the model that its wrappers name."""
    if listed := _mcp_tools(value):
        return {"messages": [], "tools": listed}, None
    if isinstance(value, list):
        if bodies := [item for item in dicts_in(value) if _is_body(item)]:
            if len(bodies) > 1:
                raise InputError(f"This is a list of {len(bodies):,} requests. Count one at a time.")
            return bodies[0], None
        return _body_of_messages(value), None
    if not isinstance(value, dict):
        raise InputError("A request is a JSON object, a list of messages or text.")
    level: list[tuple[Json, str | None]] = [(value, None)]
    for _ in range(_SEARCH_DEPTH):
        for candidate, model in level:
            if _is_body(candidate):
                return candidate, model
        level = [
            (inner, _model_named(wrapper) or model)
            for wrapper, model in level
            for item in wrapper.values()
            if (inner := _as_object(item))
        ]
    return (_body_of_messages([value]) if "role" in value or is_message(value) else value), None


def without_error(record: Any, body: Json) -> tuple[Json, str]:
    """Find an error about length in the record that holds `body`. A flat record's body is given without it."""
    for key in filter(_ERROR_KEY.search, body):
        if error := _about_length(body[key]):
            return {name: value for name, value in body.items() if name != key}, error
    if record is body or not isinstance(record, dict):
        return body, ""
    return body, next(filter(None, map(_about_length, _possible_errors(record, has_failed=False))), "")


def error_among(surroundings: str) -> str:
    """Find a provider's error in the text around a request. A remark is told from it by stating no limit."""
    for line in [*surroundings[-_MAX_ERROR:].splitlines(), surroundings[-_MAX_ERROR:]]:
        if (rejection := read_rejection(line)) and rejection.limit:
            return line.strip()
    return ""


def _possible_errors(holder: Json, *, has_failed: bool) -> Iterator[Any]:
    """Yield what is named as an error and, where a status says that the call failed, every other text."""
    has_failed |= any(_STATUS_KEY.search(key) and _FAILED.fullmatch(str(value)[:20]) for key, value in holder.items())
    for key, value in holder.items():
        inner = _as_object(value)
        if inner and _is_body(inner):
            continue
        if _ERROR_KEY.search(key) or (isinstance(value, str) and not inner and (has_failed or key == "message")):
            yield value
        elif inner:
            yield from _possible_errors(inner, has_failed=has_failed)


def _about_length(value: Any) -> str:
    text = (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:_MAX_ERROR]
    return text if value and read_rejection(text) else ""


def _mcp_tools(value: Any) -> list[Json]:
    """Find an MCP server's list of tools, which is counted as a request that has nothing else."""
    for key in ("result", "tools"):
        if isinstance(value, dict) and value.keys() <= {key, "jsonrpc", "id", "_meta"}:
            value = value.get(key)
    return value if isinstance(value, list) and any("inputSchema" in tool for tool in dicts_in(value[:1])) else []


def _is_body(candidate: Json) -> bool:
    text_input = candidate.get("input")
    return (
        "messages" in candidate
        or "contents" in candidate
        or "previous_response_id" in candidate
        or "previous_interaction_id" in candidate
        or isinstance(text_input, list)
        or (isinstance(text_input, str) and ("model" in candidate or "instructions" in candidate))
    )


def _body_of_messages(items: list[Any]) -> Json:
    if len(items) == 1 and dicts_in(items[0]):  # LangChain's callbacks get a batch of one conversation
        items = items[0]
    if items and all(isinstance(item, list) and len(item) == 2 for item in items):  # LangChain's (role, text)
        items = [{"role": role, "content": content} for role, content in items]
    messages = dicts_in(items)
    if any(map(is_message, messages)):
        return {"messages": items}
    if any(message.get("type") in ("user_input", "model_output") for message in messages):
        return {"input": items}
    if not any({"role", "parts", "call_id"} & message.keys() for message in messages):
        raise InputError("This list holds no messages. To count it as a document, put it in a message.")
    if any("parts" in message for message in messages):
        is_typed = any("type" in part for message in messages for part in dicts_in(message.get("parts")))
        return {"messages" if is_typed else "contents": items}
    kinds = [str(block.get("type")) for message in messages for block in dicts_in(message.get("content"))]
    is_responses = any("role" not in message and "type" in message for message in messages) or any(
        kind in ("input_text", "output_text", "input_image", "input_file") for kind in kinds
    )
    return {"input" if is_responses else "messages": items}


def _model_named(wrapper: Json) -> str | None:
    model = wrapper.get("model") or wrapper.get("modelId")
    return model if isinstance(model, str) else model_in_url(str(wrapper.get("url", "")))


def _as_object(item: Any) -> Json | None:
    """Read a value as an object. Logs often hold the body as a string, and Bedrock's count call as base64."""
    if isinstance(item, str) and item.lstrip().startswith(("{", "eyJ")):
        try:
            item = json.loads(from_base64(item, ()) if item.startswith("eyJ") else item)
        except (ValueError, RecursionError):
            return None
        item = plain_json(item)
    return item if isinstance(item, dict) else None
