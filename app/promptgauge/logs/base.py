"""What a log format is, and the helpers that its readers share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.core.times import read_time

Record = tuple[int, Json | str]  # a line's number, and its content or why it has none

TOO_LONG = "This line is longer than 64 MB."
NAMED_LABELS = ("feature", "customer", "document")


class LeftOut(NamedTuple):
    """A sound record that is no request to a provider."""

    why: str  # completes "Left out 3 …"
    may_hide_usage: bool = False  # it is of a kind that the reader does not know to be free


NO_CALL = LeftOut("of the conversation that are not calls", may_hide_usage=True)
REPEAT = LeftOut("repeating a call's usage")

# A call, a record that is none, a bad record, or something to say about the file.
Found = Exchange | LeftOut | InputError | Notice


class LogFormat(ABC):
    """Reads one file's records, in order. Each record, or each item that it holds, must give one thing but a Notice.

    `read` raises InputError for a bad record, or yields it to go on. The message quotes none of the record.
    """

    TITLE: ClassVar[str]
    NOT_USAGE: ClassVar[tuple[str, ...]] = ()  # keys under which token counts repeat others, or are the user's own
    IS_TRANSCRIPT: ClassVar[bool] = False  # it never holds the tools, so a prompt's shares cannot be taken from it

    def __init__(self, all_records: Callable[[], Iterator[Json]], path: Path | None = None) -> None:
        self.all_records = all_records  # for a format whose records bear on each other
        self.path = path  # for a format that names other files; None for an upload
        self.passed_over: list[Json] = []  # items that gave no call, to be searched for usage

    @staticmethod
    @abstractmethod
    def recognises(record: Json) -> bool:
        """Say whether a record has this format's signature: fields that no other format has together."""

    @abstractmethod
    def read(self, record: Json) -> Iterable[Found]: ...

    def finish(self) -> Iterable[Found]:
        """Yield the calls that were held back, since a later record could add to them."""
        return ()


def object_in(value: Any) -> Json:
    """Return an object, which logs and database exports often hold as a string. Anything else is an empty one."""
    value = parsed(value)
    return value if isinstance(value, dict) else {}


def parsed(value: Any) -> Any:
    """Parse a string that holds a JSON object or list, and leave anything else as it is."""
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith(("{", "[")) else value
    except (ValueError, RecursionError):
        return value


def first(fields: Json, *keys: str) -> Any:
    """Return the first of these fields that is neither null nor blank."""
    for key in keys:
        value = fields.get(key)
        if value is not None and value != "":
            return value
    return None


def known(fields: Json) -> Json:
    """Leave out the empty values, so that the rest can be laid over other fields."""
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def text_in(fields: Json, *keys: str) -> str | None:
    """Read a name or an id, which may be written as a number."""
    value = first(fields, *keys)
    if isinstance(value, dict | list):
        raise InputError(f"{keys[0]} should be text.")
    return None if value is None else str(value)


def time_in(fields: Json, *keys: str) -> datetime | None:
    """Read a time in UTC."""
    value = first(fields, *keys)
    try:
        return None if value is None else read_time(value)
    except ValueError:
        raise InputError("time should be a time such as 2026-09-01T12:00:00Z.") from None


def amount_in(fields: Json, *keys: str) -> float | None:
    """Read a cost, which an export may hold as text. Logs write 0 where they have no price, so that is None."""
    try:
        if 0 <= (amount := float(first(fields, *keys) or 0)) < 1e15:
            return amount or None
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{keys[0][:80]} should be a number, 0 or more.")


def labels_in(fields: Json, names: Iterable[str] = NAMED_LABELS) -> dict[str, str]:
    """Read the labels of these names that `fields` has."""
    return {name: label for name in names if (label := text_in(fields, name))}


def plain_labels(value: Any) -> dict[str, str]:
    """Take an application's own metadata as labels, without the parts that are structures."""
    fields = object_in(value)
    return labels_in(fields, [name for name, item in fields.items() if not isinstance(item, dict | list)])


def overlaid(response: Response, other: Response) -> Response:
    """Combine two readings of one response. Where both speak, `other` is right."""
    blank = Response()
    said = {name: getattr(other, name) for name in Response.__slots__ if getattr(other, name) != getattr(blank, name)}
    return replace(response, **said)
