"""Reading a JSON Schema that may be malformed."""

import json
from typing import Any
from urllib.parse import unquote

from promptgauge.core.request import Json

_TYPES = ("string", "number", "integer", "array", "boolean", "null", "object")


def kinds_of(schema: Json) -> list[str]:
    """List the schema's types, which may be unsaid, or be in Gemini's capitals or with OpenAPI's `nullable`."""
    stated = [str(kind).lower() for kind in listed(schema.get("type")) or [schema.get("type")]]
    kinds = [kind for kind in dict.fromkeys(stated) if kind in _TYPES]
    kinds = kinds or [kind for kind, key in (("object", "properties"), ("array", "items")) if key in schema]
    return [*kinds, "null"] if kinds and schema.get("nullable") is True and "null" not in kinds else kinds


def resolve(root: Json, reference: Any) -> Json | None:
    """Find what a `$ref` points to inside `root`. Nothing outside it is fetched."""
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(target, list) and step.isdecimal() and len(step) < 9 and int(step) < len(target):
            target = target[int(step)]
        elif isinstance(target, dict):
            target = target.get(step.replace("~1", "/").replace("~0", "~"))
        else:
            return None
    return target if isinstance(target, dict) else None


def listed(value: Any) -> list[Any]:
    """Take a value if it is a list."""
    return value if isinstance(value, list) else []


def rough_size(value: Any) -> float:
    """Say about how many tokens a value takes as JSON. For sizing a margin, never a count."""
    return len(json.dumps(value, ensure_ascii=False)) / 3
