"""The limits on a request's size and depth, checked before anything recurses into it."""

import base64
from collections.abc import Mapping
from enum import Enum
from itertools import chain
from typing import Any

from promptgauge.core.errors import InputError

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 200

_SCALARS = frozenset({int, float, bool, type(None)})


def check_size(size: int) -> None:
    """Refuse a request that is too large."""
    if size > MAX_BYTES:
        raise InputError("The request is larger than 64 MB, which no model accepts. Count it in pieces.")


def too_deep() -> InputError:
    """Make the error for a request that is nested too deeply."""
    return InputError(f"The request is nested more than {MAX_DEPTH} levels deep, which no provider accepts.")


def plain_json(value: Any) -> Any:
    """Check the limits, and turn SDK objects, tuples and bytes into what the SDKs would send."""
    level, size = [value], 0
    for _ in range(MAX_DEPTH + 1):
        dicts, lists = {}, {}  # by identity, or a list that holds itself twice would double with each level
        for item in level:
            kind = type(item)
            if kind is str:
                size += len(item)
            elif kind is dict:
                dicts[id(item)] = item
            elif kind is list:
                lists[id(item)] = item
            elif kind not in _SCALARS:
                return plain_json(_converted(value, 0))
        if not (dicts or lists):
            check_size(size)
            return value
        if set(map(type, chain.from_iterable(dicts.values()))) - {str}:
            return plain_json(_converted(value, 0))
        level = [*chain.from_iterable(map(dict.values, dicts.values())), *chain.from_iterable(lists.values())]
    raise too_deep()


def is_left_out(value: object) -> bool:
    """Whether a value is an SDK's mark for an argument that is not sent."""
    return type(value).__name__ in ("NotGiven", "Omit")


def _converted(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise too_deep()
    if type(value) in _SCALARS:
        return value
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return _converted(value.model_dump(exclude_none=True, by_alias=True), depth + 1)
    match value:
        case Enum():
            return _converted(value.value, depth + 1)
        case str():
            return str.__str__(value) if type(value) is str else "".join(value)
        case bytes():
            return base64.b64encode(value).decode()
        case Mapping():
            given = {key: item for key, item in value.items() if not is_left_out(item)}
            return {str(key): _converted(item, depth + 1) for key, item in given.items()}
        case list() | tuple():
            return [_converted(item, depth + 1) for item in value]
    raise InputError(f"The request holds a {type(value).__name__}, which JSON cannot carry. Use dicts, lists and text.")
