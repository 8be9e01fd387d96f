"""The passages in a search tool's result."""

import json
import re
from collections.abc import Iterator
from typing import Any

from promptgauge.inputs.passages.marked import marked_passages
from promptgauge.inputs.passages.stretches import MIN_PASSAGE, Passage, Span, items, trimmed

_RULE = "A search tool's result"
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_DECODER = json.JSONDecoder(strict=False)


def search_results(text: str) -> list[Passage]:
    """Make a passage of each element of the JSON list of hits, or of each item of a text."""
    if len(text) < MIN_PASSAGE:
        return []
    start, end = trimmed(text, 0, len(text))
    try:
        hits = _hits(text, start) if text.startswith(("{", "["), start) and _is_json(text) else None
    except RecursionError:
        return []
    if hits is None:
        found = marked_passages(text, in_system=False) or items(text, start, end, _RULE)
        return [passage._replace(inside=None, is_unmarked=False) for passage in found]  # a tool wrote all of it
    return [Passage(*hit, _RULE, _longest_string(text, hit)) for hit in hits]


def _is_json(text: str) -> bool:
    try:
        _DECODER.decode(text)
    except ValueError:
        return False
    return True


def _hits(text: str, start: int, depth: int = 0) -> list[Span]:
    """Descend through objects to their largest value, which is a list of hits or one long text."""
    members = list(_members(text, start))
    if text[start] == "[" or not members:
        return [span for span, _ in members]
    (first, last), value = max(members, key=lambda member: member[0][1] - member[0][0])
    if isinstance(value, dict | list) and depth < 4:
        return _hits(text, first, depth + 1)
    return [(first + 1, last - 1)] if isinstance(value, str) and len(value) >= MIN_PASSAGE else []


def _members(text: str, start: int) -> Iterator[tuple[Span, Any]]:
    position = start + 1
    while (gap := _BETWEEN_VALUES.match(text, position)) and text[gap.end()] not in "]}":
        value, position = _DECODER.raw_decode(text, gap.end())
        yield (gap.end(), position), value


def _longest_string(text: str, hit: Span) -> Span:
    if text[hit[0] - 1] == '"':
        return hit
    longest = max(_STRING.finditer(text, *hit), key=lambda string: len(string[0]), default=None)
    return (longest.start() + 1, longest.end() - 1) if longest else (hit[0], hit[0])
