"""Shortening one text, or one JSON value, to a number of tokens."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from promptgauge.text import compact_json

TRUNCATED = "[truncated to fit]"

_REACH = 1000  # characters that may be given up to end on a boundary
_PARAGRAPH_REACH = 0.01  # of what is kept: beyond that, a sentence is the better place
_PROBES = 12
_BLANK_LINE = r"(?=\n[ \t\r]*\n)"
_CLOSERS = r"[\"'”’»)\]」』]*"
_PARAGRAPH = re.compile(_BLANK_LINE)
_SENTENCE = re.compile(
    rf"{_BLANK_LINE}|[.;:}}](?=[ \r]*\n)|[。！？｡।॥።፧။។։۔؟།᙮꓿꘎]+{_CLOSERS}"
    # A full stop after an initial, a title or a list's number ends no sentence.
    rf"|(?:[!?…]|(?<!\b[A-Za-z])(?<!\b[DMNS][orst])(?<!\n\d)(?<!\n\d\d)\.){_CLOSERS}(?=\s)"
)
_LINE = re.compile(r"(?=\n)")
_WORD = re.compile(r"(?=[\s\u200b])")


def longest_within(tokens: int, length: int, tokens_at: Callable[[int], int]) -> int:
    """About the largest size up to `length` whose tokens are within `tokens`, found by interpolation."""
    low, at_low, high, at_high = 0, tokens_at(0), length, tokens_at(length)
    if at_high <= tokens:
        return length
    for probe in range(_PROBES):
        if high - low <= 1 or at_low > tokens - tokens // 2000 - (high - low > 40):
            break
        # Interpolation stalls on text of uneven density, so every third probe halves the range or doubles the size.
        share = (tokens + 0.5 - at_low) / (at_high - at_low)
        guess = min((low + high) // 2, 2 * low + 8) if probe % 3 == 2 else low + int((high - low) * share)
        size = min(max(guess, low + 1), high - 1)
        if (at_size := tokens_at(size)) <= tokens:
            low, at_low = size, at_size
        else:
            high, at_high = size, at_size
    return low


def head(text: str, length: int, *, fragment: bool = True) -> str:
    """At most `length` characters, ending at a paragraph or sentence, or failing that a line, word or character.

    Without `fragment`, the result is empty where not even the first sentence fits.
    """
    if length >= len(text):
        return text
    for boundary, reach in (
        (_PARAGRAPH, min(int(length * _PARAGRAPH_REACH), _REACH)),
        (_SENTENCE, _REACH),
        (_LINE, _REACH),
        (_WORD, _REACH // 10),
    ):
        found = boundary.finditer(text, max(length - reach, 1), length + 8)
        if end := max((match.end() for match in found if match.end() <= length), default=0):
            return text[:end].rstrip()
        if boundary is _SENTENCE and not fragment and length < _REACH:
            return ""
    while length and _is_joined(text[length - 1], text[length]):
        length -= 1
    return text[:length]


def _is_joined(before: str, after: str) -> bool:
    """Whether two code points are one character to a reader, as a letter and its accent or a composed emoji are."""
    is_modifier = unicodedata.category(after)[0] == "M" or "\U0001f3fb" <= after <= "\U0001f3ff"
    return is_modifier or "\u200d" in (before, after) or "\udc00" <= after <= "\udfff"


def marked(text: str) -> str:
    return f"{text}\n{TRUNCATED}" if text else TRUNCATED


def shrunk(value: Any, length: int) -> Any:
    """A JSON value of the same shape in about `length` characters. Small fields outlast large ones."""
    if len(compact_json(value)) <= max(length, len(TRUNCATED) + 2):
        return value
    if isinstance(value, str):
        return marked(head(value, length))
    if isinstance(value, list):
        kept = _leading([len(compact_json(item)) + 1 for item in value], length)
        if kept:
            return [*value[:kept], TRUNCATED] if kept < len(value) else value
        return [shrunk(value[0], length), TRUNCATED][: len(value)] if length else [TRUNCATED]
    if isinstance(value, dict):
        sizes = [len(compact_json(item)) for item in value.values()]
        least = [len(key) + 4 + min(size, len(TRUNCATED)) for key, size in zip(value, sizes, strict=True)]
        kept = _leading(least, length)
        level = water_level(sizes[:kept], length - sum(len(key) + 4 for key in list(value)[:kept]))
        fields = {key: shrunk(value[key], level) for key in list(value)[:kept]}
        return fields if kept == len(value) else {**fields, "truncated": TRUNCATED}
    return value


def _leading(sizes: Sequence[int], room: int) -> int:
    """How many of the first sizes fit."""
    for index, size in enumerate(sizes):
        if (room := room - size) < 0:
            return index
    return len(sizes)


def water_level(sizes: Sequence[int], room: float) -> int:
    """The largest cap under which the sizes sum to no more than `room`."""
    for left, size in zip(range(len(sizes), 0, -1), sorted(sizes), strict=True):
        if size * left > room:
            return max(int(room / left), 0)
        room -= size
    return max(sizes, default=0)
