"""What a pasted text turned out to hold, and the choice between the ways to read it."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from promptgauge.core.notices import Notice

MAX_CODE = 8 * 1024 * 1024  # a syntax tree can take a hundred times the memory of its text
MAX_SURROUNDINGS = 600  # characters of log prefix or remark around a request; more is a document that quotes one

Span = tuple[int, int]

_FENCE = re.compile(r"^(?:```|~~~)", re.M)
# In a document, a parser also finds strings between two apostrophes or fences. Those don't stand where a value does.
_BEFORE_A_VALUE = re.compile(r"(?:[=(,:+\[]\s*[rfb]{0,2}|<<.*\n|(?:echo|\s-[\w-]+) +)\Z")
_LINE_OF_CODE = re.compile(r"[;,(){}\[\]\\`]$|^(?://|/?\*|#|@|import |from |export |const |let |def |class |\S+ ?=)")


@dataclass(frozen=True, slots=True)
class Paste:
    value: Any
    model: str | None = None  # where the paste names it outside the body
    notices: tuple[Notice, ...] = ()
    unresolved: tuple[str, ...] = ()  # the code whose value is unknown, as it was written
    surroundings: str = ""  # the log or the remarks around the request

    def noting(self, text: str) -> "Paste":
        """Add a notice."""
        return replace(self, notices=(*self.notices, Notice(text)))

    def without(self, surroundings: str) -> "Paste":
        """Say that some of the text was not the request."""
        if not surroundings.strip():
            return self
        return replace(self, surroundings=surroundings).noting("The text around the request was left out.")

    def last_of(self, requests: int) -> "Paste":
        """Say so if the text held other requests."""
        return self.noting(f"The text holds {requests:,} requests, and the last was read.") if requests > 1 else self


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to take a text: the request at `span`, among these `strings`. With no `read`, it is code without one."""

    strings: Sequence[Span]
    span: Span = (0, 0)
    read: Callable[[], Paste | None] | None = None
    may_be_quoted: bool = False  # the text around it is not known to be code


def outermost(text: str, readings: list[Reading]) -> Paste | None:
    """Read the first request that is neither inside another reading's string nor quoted in a document.

    Each parser sees strings in the others' code. Where two readings hide each other, the earlier string is real.
    """

    def opening(strings: Iterable[Span], place: int) -> float:
        return min((start for start, end in strings if start < place < end), default=math.inf)

    def hides(outer: Reading, inner: Reading) -> bool:
        return opening(outer.strings, inner.span[0]) < opening(inner.strings, outer.span[0])

    for reading in readings:
        if reading.read is None or any(hides(other, reading) for other in readings):
            continue
        if not (reading.may_be_quoted and is_quoted(text, reading.span, reading.strings)) and (paste := reading.read()):
            return paste
    return None


def is_quoted(text: str, span: Span, strings: Sequence[Span] = ()) -> bool:
    """Tell whether a stretch is quoted in a document, and not the point of a snippet or of a short remark."""
    before, after = _code_between(text, 0, span[0], strings), _code_between(text, span[1], len(text), strings)
    if max(len(before), len(after)) <= MAX_SURROUNDINGS:
        return False
    lines = [line.strip() for line in f"{before}\n{after}".splitlines() if line.strip()]
    code = sum(len(line) for line in lines if _LINE_OF_CODE.search(line))
    return bool(_FENCE.search(before)) or code < sum(map(len, lines)) / 2


def _code_between(text: str, start: int, end: int, strings: Sequence[Span]) -> str:
    """Cut out a stretch with its strings emptied, since what they hold is neither code nor remark."""
    pieces = []
    for opens, closes in sorted(strings):
        is_value = closes - opens > len("``") and _BEFORE_A_VALUE.search(text, max(opens - 80, 0), opens)
        if is_value and start <= opens and closes <= end:
            pieces.append(text[start:opens])
            start = closes
    return "''".join([*pieces, text[start:end]])


def around(text: str, span: Span) -> str:
    """Give the text on both sides of a stretch."""
    return f"{text[: span[0]]}\n{text[span[1] :]}"


def alone(text: str, span: Span) -> str:
    """Cut out a stretch, keeping its line and column numbers for messages."""
    start, end = span
    return "\n" * text.count("\n", 0, start) + " " * (start - text.rfind("\n", 0, start) - 1) + text[start:end]
