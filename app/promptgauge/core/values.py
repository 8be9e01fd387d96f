"""Values from JSON and from callers as their columns' types, so that a stored row can never be refused later."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from numbers import Real
from typing import Any

from promptgauge.core.errors import InputError
from promptgauge.core.schema import LABELS_TYPE, TYPES, Row
from promptgauge.core.text import well_formed
from promptgauge.core.times import read_time

MAX_TEXT = 2048
_NUMBER = re.compile(r"\d{1,20}(\.\d*)?([eE][+-]?\d{1,2})?", re.ASCII)


def checked(row: Row) -> Row:
    """The row's known values. Raises InputError for one that its column cannot hold."""
    known = {name: typed(name, value) for name, value in row.items() if value is not None and value != ""}
    if known.get("labels") == {}:
        del known["labels"]
    return known


def typed(name: str, value: Any) -> Any:
    if name == "iterations" and isinstance(value, str):  # JSON, which cannot be cut short
        return well_formed(value)
    convert, wanted = _KINDS[TYPES[name]]
    try:
        return convert(value)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{name} should be {wanted}.") from None


def utc(value: Any) -> datetime:
    """A time in UTC, without its zone. Takes ISO 8601, or Unix time in any unit; a time with no zone is in UTC."""
    return read_time(value).replace(tzinfo=None)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _text(value: Any) -> str:
    if isinstance(value, dict | list | bytes):
        raise TypeError
    return well_formed(str(value)[:MAX_TEXT])


def _labels(value: Any) -> dict[str, str]:
    """In order of name, so that equal labels are equal maps. One with no value is left out."""
    if not isinstance(value, Mapping):
        raise TypeError
    labels = {_text(name): _text(label) for name, label in value.items() if label is not None and label != ""}
    return dict(sorted(labels.items()))


def _amount(value: Any, below: float = 1e15) -> float:
    is_number = _NUMBER.fullmatch(value) if isinstance(value, str) else isinstance(value, Real)
    if isinstance(value, bool) or not is_number or not 0 <= float(value) < below:
        raise ValueError
    return float(value)


def _count(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 10**15 else round(_amount(value))


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError
    return bool(value)


_KINDS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "VARCHAR": (_text, "text"),
    "BIGINT": (_count, "a number, 0 or more"),
    "INTEGER": (lambda value: round(_amount(value, 2e9)), "a number, 0 or more"),
    "DOUBLE": (_amount, "a number, 0 or more"),
    "BOOLEAN": (_flag, "true or false"),
    "TIMESTAMP": (utc, "a time such as 2026-09-01T12:00:00Z"),
    LABELS_TYPE: (_labels, 'names with text, such as {"release": "2.1"}'),
}
