"""The usual reasons why a prompt that was meant to stay the same does not, and how often each strikes."""

import re
from typing import Literal, NamedTuple

from promptgauge.caching import Segment
from promptgauge.core.request import Text
from promptgauge.core.text import shared_opening

Culprit = Literal["time", "random id", "reordered tools", "reordered keys"]
Frequency = Literal["every call", "every day", "once"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\b\d{4}[-/]\d\d?[-/]\d\d?|\b\d\d?[./]\d\d?[./]\d{4}\b|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
    rf"|\b{_MONTH} \d\d?(?:, \d{{4}})?|\b\d\d? {_MONTH}(?: \d{{4}})?"
)
_VARYING = re.compile(
    r"(?P<clock>(?:\b\d{4}-\d\d-\d\d[T ]|\b)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m\b)?"
    r"|\b1[5-9]\d{8}(?:\d{3}|\.\d+)?\b)"
    rf"|(?P<date>{_DATE})"
    # A UUID, or eight characters or more that mix letters and digits.
    r"|(?P<id>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\w*\d)(?=\w*[a-z])\w{8,})",
    re.IGNORECASE,
)
# With one side alone, nothing shows that a value varies. Opening hours and a model's name do not, so it takes a cue.
_CUES = re.compile(
    r"\b(?:now|current(?:ly)?|today|it is|time|timestamp|date|generated|sent|id|request|session|trace)\b|_id\b"
    r"|\d-\d\d[T ]\d\d:|\d:\d\d:\d\d|[0-9a-f]{8}-[0-9a-f]{4}-",
    re.IGNORECASE,
)
_KINDS: dict[str | None, tuple[Culprit, Frequency]] = {
    "clock": ("time", "every call"),
    "id": ("random id", "every call"),
    "date": ("time", "every day"),
}
_MAX_AROUND = 80  # characters that come or go with a value on one side alone
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\s*\n\s*")
_WORD = re.compile(r"\w+")
_KEY = re.compile(r"(\w+)[\"']?\s*:")


class Blame(NamedTuple):
    culprit: Culprit | None = None
    frequency: Frequency = "once"
    excerpt: str = ""  # the sentence that holds it


def blame(before: Segment | None, after: Segment | None) -> Blame:
    """Name the kind of change in a segment, if it is one of the usual ones. One that came or went has only one side."""
    sides = [side for side in (before, after) if side]
    if any(side.node is None for side in sides) or (not sides[1:] and type(sides[0].node) is not Text):
        return Blame()
    old, new = (side.text if side else "" for side in (before, after))
    if _KEY.findall(old) != _KEY.findall(new) and sorted(_WORD.findall(old)) == sorted(_WORD.findall(new)):
        return Blame("reordered keys")
    old_all, new_all = (dict.fromkeys(filter(None, _SENTENCE_END.split(text))) for text in (old, new))
    gone, come = [each for each in old_all if each not in new_all], [each for each in new_all if each not in old_all]
    found = [*_changed_values(gone, come)]
    if sides[0].section != "messages" or (sides[1:] and not (gone and come)) or _is_small(old, new):
        found += _lone_values(come, gone)
        found += [each._replace(frequency="once") for each in _lone_values(gone, come)]  # it was taken out
    return min(found, key=lambda each: ("every call", "every day", "once").index(each.frequency), default=Blame())


def _changed_values(gone: list[str], come: list[str]) -> list[Blame]:
    """Find the values that differ between two sentences which are otherwise the same."""
    earlier = {_VARYING.sub("\0", sentence): sentence for sentence in gone}
    return [
        Blame(*_KINDS[value.lastgroup], _around(value))
        for sentence in come
        if (old := earlier.get(_VARYING.sub("\0", sentence)))
        for value, old_value in zip(_VARYING.finditer(sentence), _VARYING.finditer(old), strict=False)
        if value[0] != old_value[0]
    ]


def _lone_values(sentences: list[str], others: list[str]) -> list[Blame]:
    """Find the values that only one side has, in a short sentence of their own or put into another."""
    known = {value[0] for other in others for value in _VARYING.finditer(other)}
    return [
        Blame(*_KINDS[value.lastgroup], _around(value))
        for sentence in sentences
        for value in _VARYING.finditer(sentence)
        if value[0] not in known
        and _CUES.search(_around(value))
        and any(_is_small(other, sentence) for other in ["", *others[:20]])
    ]


def _is_small(old: str, new: str) -> bool:
    """Whether one text is the other with a few words put in, apart from any times and ids."""
    old, new = _VARYING.sub("", old), _VARYING.sub("", new)
    shorter, longer = sorted((old, new), key=len)
    return len(longer) - len(shorter) <= _MAX_AROUND and longer.endswith(shorter[len(shared_opening(old, new)) :])


def _around(value: re.Match[str]) -> str:
    return value.string[max(value.start() - _MAX_AROUND // 2, 0) : value.end() + _MAX_AROUND // 2]
