"""The usual reasons why a prompt that was meant to stay the same does not."""

import re
from typing import Literal

from promptgauge.caching import Break
from promptgauge.core.request import Request
from promptgauge.core.text import shared_opening

Culprit = Literal["time", "random id", "reordered tools", "reordered keys"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_VARYING: dict[Culprit, re.Pattern[str]] = {
    "time": re.compile(
        r"\b\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)?|\b\d\d?[./]\d\d?[./]\d{4}\b"
        r"|\b\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\b1[5-9]\d{8}(?:\d{3}|\.\d+)?\b"
        r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
        rf"|\b{_MONTH} \d\d?(?:, \d{{4}})?|\b\d\d? {_MONTH}(?: \d{{4}})?",
        re.IGNORECASE,
    ),
    # A UUID, or eight characters or more that mix letters and digits.
    "random id": re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\w*\d)(?=\w*[a-z])\w{8,}", re.I),
}
_NEAR = 80  # characters on each side of the difference
_WORD = re.compile(r"\w+")
_KEY = re.compile(r"(\w+)[\"']?\s*:")


def culprit_of(found: Break, before: Request, after: Request) -> Culprit | None:
    """Name the kind of change at a break, if it is one of the usual ones."""
    old_tools, new_tools = ([tool.name for tool in request.tools] for request in (before, after))
    if found.cause == "tools" and old_tools != new_tools and sorted(old_tools) == sorted(new_tools):
        return "reordered tools"
    if found.before.node is None or found.after.node is None:
        return None
    old, new = found.before.text, found.after.text
    if _KEY.findall(old) != _KEY.findall(new) and sorted(_WORD.findall(old)) == sorted(_WORD.findall(new)):
        return "reordered keys"
    at = len(shared_opening(old, new))
    for culprit, pattern in _VARYING.items():
        if _stands_at(pattern, old, at) and _stands_at(pattern, new, at):
            return culprit
    return None


def _stands_at(pattern: re.Pattern[str], text: str, at: int) -> bool:
    matches = pattern.finditer(text, max(at - _NEAR, 0), at + _NEAR)
    return any(found.start() <= at <= found.end() for found in matches)
