"""Shortening one text, or one JSON value, to a number of tokens."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from promptgauge.core.text import compact_json

TRUNCATED = "[truncated to fit]"

# What may be given up to end on a boundary: in characters, and as a share of what is kept.
_NEAR, _FAR = 300, 1000
_NEAR_SHARE, _PARAGRAPH_SHARE = 0.05, 0.01
_MIN_ITEM = 100  # characters, below which part of a list's item is not worth keeping
_TOLERANCE = 0.001
_BLANK_LINE = r"(?=\n[ \t\r]*\n)"
_CLOSERS = r"[\"'”’»)\]」』]*"
_PARAGRAPH = re.compile(_BLANK_LINE)
SENTENCE = re.compile(
    rf"{_BLANK_LINE}|[.;:}}](?=[ \r]*\n)|[。！？｡।॥።፧။។։۔؟།᙮꓿꘎]+{_CLOSERS}"
    # A full stop after an initial, a title or a list's number ends no sentence.
    rf"|(?:[!?…]|(?<!\b[A-Za-z])(?<!\b[DMNS][orst])(?<!\n\d)(?<!\n\d\d)\.){_CLOSERS}(?=\s)"
)
_LINE = re.compile(r"(?=\n)")
_WORD = re.compile(r"(?=[\s\u200b])")


def longest_within(tokens: int, length: int, tokens_at: Callable[[int], int]) -> int:
    """Find about the largest size up to `length` whose tokens are within `tokens`.

    Each probe counts a long text, so it steps by the density seen so far. The steps grow bolder until
    they leave the range that is still open, and from then on the search is a bisection.
    """
    size, at_size = length, tokens_at(length)
    if at_size <= tokens:
        return length
    low, high, boldness = 0, length, 1.0
    while high - low > 1:
        size += round((tokens - at_size) * size / max(at_size, 1) * boldness)
        size = size if low < size < high else (low + high) // 2
        at_size, boldness = tokens_at(size), boldness * 1.25
        low, high = (size, high) if at_size <= tokens else (low, size)
        if tokens * (1 - _TOLERANCE) <= at_size <= tokens:
            break
    return low


def head(text: str, length: int, *, fragment: bool = True) -> str:
    """Keep at most `length` characters, ending at a paragraph or sentence, or failing that a line, word or character.

    Without `fragment`, the result is empty where not even the first sentence fits.
    """
    if length >= len(text):
        return text
    near = min(max(_NEAR, int(length * _NEAR_SHARE)), _FAR)
    # Code and tables have few sentences, so a line that is near beats a sentence that is far.
    places = [(_PARAGRAPH, min(int(length * _PARAGRAPH_SHARE), _FAR)), (SENTENCE, near), (_LINE, near)]
    for boundary, reach in (*places, (SENTENCE, _FAR), (_WORD, _NEAR)):
        if boundary is _WORD and not fragment and length < _FAR:
            return ""
        found = boundary.finditer(text, max(length - reach, 1), length + 8)
        if end := max((match.end() for match in found if match.end() <= length), default=0):
            return text[:end].rstrip()
    while length and _is_joined(text[length - 1], text[length]):
        length -= 1
    return text[:length]


def _is_joined(before: str, after: str) -> bool:
    """Whether two code points are one character to a reader, as a letter and its accent or a composed emoji are."""
    is_modifier = unicodedata.category(after)[0] == "M" or "\U0001f3fb" <= after <= "\U0001f3ff"
    return is_modifier or "\u200d" in (before, after) or "\udc00" <= after <= "\udfff"


def marked(text: str) -> str:
    """Mark a text as cut."""
    return f"{text}\n{TRUNCATED}" if text else TRUNCATED


def shrunk(value: Any, length: int) -> Any:
    """Shorten a JSON value to about `length` characters in the same shape. Small fields outlast large ones."""
    if len(compact_json(value)) <= max(length, len(TRUNCATED) + 2):
        return value
    if isinstance(value, str):
        return marked(head(value, length))
    if isinstance(value, list):
        sizes = [len(compact_json(item)) + 1 for item in value]
        kept = _leading(sizes, length)
        left = length - sum(sizes[:kept])
        items = value[:kept] + [shrunk(item, left) for item in value[kept : kept + 1] if left >= _MIN_ITEM]
        return items if len(items) == len(value) else [*items, TRUNCATED]
    if isinstance(value, dict):
        sizes = [len(compact_json(item)) for item in value.values()]
        least = [len(key) + 4 + min(size, len(TRUNCATED)) for key, size in zip(value, sizes, strict=True)]
        kept = _leading(least, length)
        level = water_level(sizes[:kept], length - sum(len(key) + 4 for key in list(value)[:kept]))
        fields = {key: shrunk(value[key], level) for key in list(value)[:kept]}
        return fields if kept == len(value) else {**fields, "truncated": TRUNCATED}
    return value


def _leading(sizes: Sequence[int], room: int) -> int:
    """Count how many of the first sizes fit."""
    for index, size in enumerate(sizes):
        if (room := room - size) < 0:
            return index
    return len(sizes)


def water_level(sizes: Sequence[int], room: float) -> int:
    """Find the largest cap under which the sizes sum to no more than `room`."""
    for left, size in zip(range(len(sizes), 0, -1), sorted(sizes), strict=True):
        if size * left > room:
            return max(int(room / left), 0)
        room -= size
    return max(sizes, default=0)
