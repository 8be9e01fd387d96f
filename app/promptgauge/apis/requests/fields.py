"""Reading a body's fields. A field of the wrong type is an error that names its path; null is absent."""

import mimetypes
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice, Path, show_path
from promptgauge.core.request import (
    Block,
    BlockPurpose,
    Document,
    Json,
    Media,
    MediaKind,
    Message,
    Other,
    Request,
    Role,
    Text,
    from_base64,
)
from promptgauge.core.text import compact_json

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TYPE_NAMES = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
MARK_KEYS = ("cache_control", "prompt_cache_breakpoint")
_TEXT_MIMES = ("text/", "application/json", "application/xml", "application/x-yaml")


def refuse(path: Path, wanted: str, value: Any) -> NoReturn:
    """Raise the error for a field of the wrong type."""
    raise InputError(f"{show_path(path)} should be {wanted}, but it is {_TYPE_NAMES.get(type(value), 'a number')}.")


def string(parent: Json, key: str, path: Path) -> str:
    """Read a field that holds text."""
    value = parent.get(key)
    if isinstance(value, str):
        return value
    return "" if value is None else refuse((*path, key), "text", value)


def mapping(parent: Json, key: str, path: Path) -> Json:
    """Read a field that holds an object."""
    value = parent.get(key)
    if isinstance(value, dict):
        return value
    return {} if value is None else refuse((*path, key), "an object", value)


def object_or_empty(value: Any) -> Json:
    """Take a value if it is an object, for settings that hosts give different types."""
    return value if isinstance(value, dict) else {}


def flag(parent: Json, key: str) -> bool | None:
    """Read a switch, which is None where it is not set."""
    return None if parent.get(key) is None else bool(parent[key])


def whole_number(parent: Json, key: str, path: Path) -> int | None:
    """Read a token limit. Zero and below, which some hosts take for "no limit", are absent."""
    value = parent.get(key)
    if value is None:
        return None
    if isinstance(value, str) and value.isdecimal() and len(value) < 16:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e15:
        raise InputError(f"{show_path((*path, key))} should be a whole number of tokens.")
    return int(value) if value > 0 else None


def objects(parent: Json, key: str, path: Path) -> Iterator[tuple[Json, Path]]:
    """Yield each object of a list, with its path. One object alone stands for a list of one."""
    value = parent.get(key)
    if isinstance(value, list):
        for index, item in enumerate(value):
            if not isinstance(item, dict):
                refuse((*path, key, index), "an object", item)
            yield item, (*path, key, index)
    elif isinstance(value, dict):
        yield value, (*path, key)
    elif value is not None:
        refuse((*path, key), "a list", value)


def conversation(request: Request, read: Callable[[Request, Json, Path], Message]) -> list[Message]:
    """Read the body's `messages` with `read`. Most have only a role and a text, and take a short cut."""
    listed = request.body.get("messages")
    if not isinstance(listed, list):
        return [read(request, message, path) for message, path in objects(request.body, "messages", ())]
    messages = []
    for index, message in enumerate(listed):
        if type(message) is not dict:
            refuse(("messages", index), "an object", message)
        role, content = message.get("role"), message.get("content")
        if type(content) is str and len(message) == 2 and role in ("user", "assistant"):
            messages.append(Message(("messages", index), role, [Text(("messages", index, "content"), content)]))
        else:
            messages.append(read(request, message, ("messages", index)))
    return messages


def dicts_in(value: Any) -> list[Json]:
    """Pick the objects of a list, for telling formats apart, where a wrong type is not yet an error."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def role_of(message: Json, path: Path, default: Role | None = None) -> Role:
    """Read a message's role, in any API's word for it."""
    name = string(message, "role", path)
    if role := _ROLES.get(name) or (_ROLES.get(name.lower()) if name else default):
        return role
    found = f"the unknown role {name[:40]!r}" if name else "no role"
    raise InputError(f"{show_path(path)} has {found}. Use system, developer, user, assistant or tool.")


def text_at(parent: Json, key: str, path: Path) -> Text:
    """Read a field of text as a block."""
    return Text((*path, key), string(parent, key, path))


def json_at(parent: Json, key: str, path: Path) -> Text:
    """Read a field that holds any JSON value as a block."""
    return Text((*path, key), compact_json(parent.get(key)), "json")


def value_at(parent: Json, key: str, path: Path) -> Text:
    """Read a field that holds text or any JSON value, such as a tool's result."""
    return text_at(parent, key, path) if isinstance(parent.get(key), str | None) else json_at(parent, key, path)


def arguments_of(value: Any) -> str:
    """Give a call's arguments as JSON text, which some APIs send and others don't."""
    return value if isinstance(value, str) else compact_json({} if value is None else value)


def attachment(path: Path, data_path: Path, mime: str, data: str, name: str = "", detail: str = "") -> Block:
    """Read an inline file. A text file is a document, because its text is what the model reads."""
    mime = mime or mimetypes.guess_type(name)[0] or ""
    if mime.startswith(_TEXT_MIMES):
        text = from_base64(data, data_path).decode(errors="replace")
        return Document(path, [Text(data_path, text, "base64")], title=name)
    return Media(path, media_kind(mime), mime, data, detail=detail.lower() or None, name=name)


def linked(path: Path, url_path: Path, url: str, kind: MediaKind, name: str = "", detail: str = "") -> Block:
    """Read a file given as a URL or an id. Only a data URL is opened; nothing is fetched."""
    if not url.startswith("data:"):
        return Media(path, kind, url=url, detail=detail.lower() or None, name=name)
    header, _, data = url.partition(",")
    return attachment(path, url_path, header[5:].partition(";")[0], data, name, detail)


def file_in(parent: Json, key: str, at: Path, path: Path, mime: str, name: str = "", detail: str = "") -> Block:
    """Read the file at `path`, whose field `key` may hold an address, a data URL or bare base64, or be absent."""
    value = string(parent, key, at)
    if not value or ":" in value[:12]:
        return linked(path, (*at, key), value, media_kind(mime), name, detail)
    return attachment(path, (*at, key), mime, value, name, detail)


def media_kind(mime: str) -> MediaKind:
    """Tell the kind of file from its MIME type."""
    kinds: dict[str, MediaKind] = {"image": "image", "audio": "audio", "video": "video"}
    return "pdf" if mime == "application/pdf" else kinds.get(mime.partition("/")[0], "file")


def note_unseen(request: Request, path: Path, what: str) -> None:
    """Leave the range open, and say why. `what` finishes a sentence that starts with the path."""
    request.notices.append(Notice(what, "unseen", path))


def other_block(block: Json, path: Path, kind: str, purpose: BlockPurpose = "other", text: str = "") -> Other:
    """Read a block that only its own provider has."""
    other = Other(path, kind, {key: value for key, value in block.items() if key not in MARK_KEYS}, purpose, text)
    if kind.endswith(("_use", "_call")):
        other.part_kind = "tool_call"
    elif kind.endswith(("_result", "_output")):
        other.part_kind = "tool_result"
    if "id" in block:
        other.id = str(block["id"])
    if "tool_use_id" in block:
        other.answers = str(block["tool_use_id"])
    return other


def provider_block(
    request: Request, block: Json, path: Path, kind: str, purpose: BlockPurpose = "other", text: str = ""
) -> Other:
    """Read a block that the provider expands in its own way, and leave the range open."""
    note_unseen(request, path, f"is a {kind} block, which the provider expands in its own way")
    return other_block(block, path, kind, purpose, text)


def unknown_block(request: Request, block: Json, path: Path, kind: str) -> Other:
    """Keep a block that is not understood, and leave the range open."""
    note_unseen(request, path, f"has the unknown block type {kind[:40]!r} and is not counted")
    return other_block(block, path, kind)
