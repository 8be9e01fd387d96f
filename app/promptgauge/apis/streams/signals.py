"""What an event can say, whichever API sent it, and how its fields are read.

A stream is already on its way to the caller, so a field of the wrong type is taken as absent and never raises.
"""

import json
from collections.abc import Set
from typing import Any, Literal, NamedTuple

from promptgauge.core.request import Json

DeltaKind = Literal["text", "thinking", "call", "other", "citation", "result"]  # other: a summary or a transcript, say
MARKS = ("citation", "result")  # have no text, but show that the model wrote tags; a result is a server-side tool's


class Opened(NamedTuple):
    model: str
    body: Json  # what the event holds of the whole response's body


class Delta(NamedTuple):
    kind: DeltaKind
    text: str  # a call's arguments, as JSON
    choice: int = 0
    call: int | str = 0  # tells one call from another
    name: str = ""  # of the tool, with a call's first delta
    lead: str = ""  # goes before the text, unless the block's last delta was unfinished
    is_unfinished: bool = False
    is_repeat: bool = False  # the whole of a block, which counts only if none of it came in deltas


class Ended(NamedTuple):
    reason: str = ""
    choice: int | None = None  # None for all of them


class Reported(NamedTuple):
    usage: Json
    is_opening: bool = False  # sent before the output, so only its input figures hold


class Failed(NamedTuple):
    message: str


class Uncounted(NamedTuple):
    """Output that is not text, or an event that is not known."""

    what: str


Signal = Opened | Delta | Ended | Reported | Failed | Uncounted


def fields(value: Any) -> Json:
    """Read one level of a dict or an SDK object. Dumping it whole would copy the snapshot that SDK helpers attach."""
    if isinstance(value, dict):
        return value
    own = getattr(value, "__dict__", {})
    extra = getattr(value, "__pydantic_extra__", None)
    return {**own, **extra} if extra else own


def each(value: Any) -> list[Json]:
    """Read each item of a list as an object."""
    return [fields(item) for item in value] if isinstance(value, list) else []


def first(parent: Json, *keys: str) -> Any:
    """Give the first of these fields that is set."""
    for key in keys:
        if (value := parent.get(key)) is not None:
            return value
    return None


def string(parent: Json, *keys: str) -> str:
    """Give the first of these fields that holds text."""
    for key in keys:
        if isinstance(value := parent.get(key), str) and value:
            return str.__str__(value)  # an enum's value, not its name
    return ""


def index(parent: Json, key: str = "index", default: int = 0) -> int:
    """Read a field that holds a whole number."""
    return value if isinstance(value := parent.get(key), int) else default


def as_json(value: Any) -> str:
    """Write arguments that came whole, as an object or as its text, as JSON text."""
    if isinstance(value, str) or not value:
        return value or ""
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=fields, skipkeys=True)
    except (ValueError, TypeError, RecursionError):
        return ""


def reported(usage: Any, *, is_opening: bool = False) -> list[Signal]:
    """Signal the usage that an event holds, if it holds any."""
    if hasattr(usage, "model_dump"):
        usage = usage.model_dump(mode="json", warnings=False)
    return [Reported(figures, is_opening)] if (figures := fields(usage)) else []


def unknown(kind: str, content: Json, choice: int = 0) -> list[Signal]:
    """Report what a newer API sends, and count the text that it seems to carry, so that a cap still holds."""
    return [Uncounted(kind), Delta("other", string(content, "delta", "text", "content"), choice)]


def unclassified(content: Json, known: Set[str]) -> list[Signal]:
    """Report each field that holds something, and is neither read nor known to hold no output."""
    if content.keys() <= known:
        return []
    return [Uncounted(key) for key, value in content.items() if key not in known and _holds_content(value)]


def _holds_content(value: Any) -> bool:
    return bool(value) and not isinstance(value, int | float)


def failed(error: Any) -> Failed:
    """Signal an error, by its message."""
    message = error if isinstance(error, str) else string(fields(error), "message", "type", "code")
    return Failed(message or "an error with no message")
