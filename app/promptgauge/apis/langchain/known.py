"""Every field of LangChain's messages, and what it means for the count."""

from promptgauge.apis.anthropic import known as anthropic
from promptgauge.apis.openai_chat import known as chat
from promptgauge.apis.requests.accounting import Fields, Variants
from promptgauge.core.request import Json

_STANDARD = chat.TYPED | Fields(ignored="id index extras")
_FILE = _STANDARD | Fields(
    "base64 data url file_id text mime_type source_type filename title context detail", ignored="metadata"
)
_CALL = chat.CALL | _STANDARD | Fields("args", ignored="error")


def _kind_of(block: Json) -> str:
    return "anthropic file" if "source" in block else str(block.get("type"))


_BLOCK = Variants(
    {
        **chat.BLOCK.kinds,
        **{kind: known | _STANDARD | Fields(ignored="partial_json") for kind, known in anthropic.BLOCK.kinds.items()},
        **dict.fromkeys(("image", "audio", "video", "file", "text-plain"), _FILE),
        "anthropic file": anthropic.BLOCK.kinds["document"] | anthropic.BLOCK.kinds["search_result"],
        "text": _STANDARD | Fields("text citations", ignored="annotations phase"),
        "reasoning": _STANDARD | Fields("reasoning encrypted_content", ignored="summary status"),
        "tool_call": _CALL,
        "function_call": _CALL | Fields("call_id", ignored="status"),
    },
    kind_of=_kind_of,
)
_BLOCK.kinds["file"] |= chat.BLOCK.kinds["file"]

_ADDITIONAL = Fields(
    "name refusal reasoning_content __openai_role__",
    ignored="parsed",
    inside={"tool_calls": _CALL, "function_call": _CALL},
)
_FIELDS = chat.TYPED | Fields(
    "role name tool_call_id status",
    ignored="id response_metadata usage_metadata artifact example tool_call_chunks chunk_position",
    inside={"content": _BLOCK, "tool_calls": _CALL, "invalid_tool_calls": _CALL, "additional_kwargs": _ADDITIONAL},
)


def wrapper_of(message: Json) -> str:
    """Name the key under which `dumpd` or `messages_to_dict` put a message's fields, or none."""
    return next((key for key in ("kwargs", "data") if isinstance(message.get(key), dict)), "")


_MESSAGE = Variants(
    {
        "": _FIELDS,
        "kwargs": Fields("lc type id", ignored="name", inside={"kwargs": _FIELDS}),
        "data": Fields("type", inside={"data": _FIELDS}),
    },
    kind_of=wrapper_of,
)
KNOWN = chat.SETTINGS | Fields(ignored="type", inside={"messages": _MESSAGE})
