"""The ends of a passage whose edges are a guess. They may be the user's own words, so a fit never cuts them."""

import re

from promptgauge.inputs.passages.stretches import BLANK_LINE, MAX_INSTRUCTION, Passage, Span

_MIN_EDGE = 300  # characters, which is room for a greeting, a question and a signature
_WIDEST_EDGE = 2000
_LARGEST_SHARE = 1 / 8  # of the whole, so that a short document of long paragraphs can still be cut
_BOUNDARIES = (BLANK_LINE, re.compile(r"\n"), re.compile(r"(?<=[.!?])\s|(?<=[。！？])"), re.compile(r"\s"))


def guarded(text: str, passages: list[Passage], *, closing: bool = True) -> list[Passage]:
    """Mark the passages at a stretch's opening and closing with the part of them that may be cut."""
    if not passages:
        return passages
    start, end = passages[0].start, passages[-1].end
    reach = max(min(MAX_INSTRUCTION, int((end - start) * _LARGEST_SHARE)), _MIN_EDGE + 40)
    first = _opening_end(text, (start, end), _MIN_EDGE, reach)
    last = _closing_start(text, (start, end), _MIN_EDGE, reach) if closing else end
    if passages[0].inner[0] > start:  # in a list of labelled items, only what follows the last label's line is in doubt
        line_end = text.find("\n", passages[-1].inner[0], end)
        if line_end < 0:
            is_followed = bool(text[end : end + MAX_INSTRUCTION].strip())
            line_end = end if is_followed else passages[-1].inner[0]
        first, last = start, max(last, line_end)
    return [_within(passage._replace(is_unmarked=closing), first, last) for passage in passages]


def wider_closing(text: str, within: Span, closing: int, spare: int) -> int:
    """Find where a closing starts that takes up to half of `spare` more characters, for a question that runs long."""
    reach = min(within[1] - closing + spare // 2, _WIDEST_EDGE)
    return min(_closing_start(text, within, min(reach // 2, MAX_INSTRUCTION), reach), closing)


def _within(passage: Passage, first: int, last: int) -> Passage:
    start, end = passage.inner
    if first <= start and end <= last:
        return passage
    first = min(max(first, start), end)
    return passage._replace(inside=(first, max(min(last, end), first)))


def _opening_end(text: str, within: Span, least: int, most: int) -> int:
    """Find where an opening of `least` to `most` characters ends: with its paragraph, line, sentence or word."""
    start, end = within
    for boundary in _BOUNDARIES:
        if found := boundary.search(text, start + least, min(start + most, end)):
            return found.start()
    return min(start + least, end)


def _closing_start(text: str, within: Span, least: int, most: int) -> int:
    """Find where a closing of `least` to `most` characters starts: with its paragraph, line, sentence or word."""
    start, end = within
    for boundary in _BOUNDARIES:
        if found := list(boundary.finditer(text, max(end - most, start), max(end - least, start))):
            return found[-1].end()
    return max(end - least, start)
