"""A long document pasted into a user's message, with at most a short instruction before or after it."""

import re

from promptgauge.inputs.passages.edges import guarded
from promptgauge.inputs.passages.marked import is_instructions, is_tagged
from promptgauge.inputs.passages.stretches import (
    MIN_DOCUMENT,
    Passage,
    is_instruction,
    whole,
    without_closing_instructions,
    without_opening_instructions,
)

_MIN_INSTRUCTED = 900  # characters. Beside an instruction, less is needed to tell a document from a long message
_SHORT = 200
_RUN_ON = 10  # times as long as any other item
# Of a message. Marked text below the first two shares, or prose between marks above the third, means one document.
_TAGGED_SHARE, _MARKED_SHARE, _BETWEEN_SHARE = 0.1, 0.5, 0.15
_SAME_LINE_OPENING = re.compile(r"[^\n]{3,300}?(?:[:?.] |[：？。])")
_SAME_LINE_QUESTION = re.compile(r"(?<=[.!。])[^.!。\n]{3,300}[?？]\s*$")
_SHORT_OPENING = re.compile(rf"[^\n]{{3,{_SHORT}}}[.!。][ \r]*\n[ \r]*\n")
_SHORT_CLOSING = re.compile(rf"\n[ \r]*\n[^\n]{{3,{_SHORT}}}\s*$")


def holds_its_marks(text: str, marked: list[Passage]) -> bool:
    """Whether what is marked is a detail of a longer document, as code and lists are of a README."""
    if _runs_on(text, marked):
        return True
    sizes = sum(passage.end - passage.start for passage in marked)
    if len(text) - sizes < MIN_DOCUMENT:
        return False
    if sizes < 2 * MIN_DOCUMENT and len(text) - sizes > 4 * MIN_DOCUMENT and all(_is_short(each) for each in marked):
        return True
    if any(map(is_tagged, marked)):
        return sizes < len(text) * _TAGGED_SHARE
    between = marked[-1].end - marked[0].start - sizes
    return sizes < len(text) * _MARKED_SHARE or between >= max(MIN_DOCUMENT, len(text) * _BETWEEN_SHARE)


def _is_short(passage: Passage) -> bool:
    return passage.end - passage.start < MIN_DOCUMENT


def _runs_on(text: str, marked: list[Passage]) -> bool:
    """Whether a mark that nothing closes has taken the rest of a document: a list's last item, or "Source: Reuters"."""
    *others, last = marked
    if last.inside is None or last.end - last.start < MIN_DOCUMENT:
        return False
    if others:
        return last.end - last.start > _RUN_ON * max(other.end - other.start for other in others)
    return last.start >= MIN_DOCUMENT and text[last.start - 1] != "\n"


def pasted_document(text: str) -> list[Passage]:
    """Find a pasted document.

    The text without the instructions around it. An instruction in words that we don't know stays in its edges.
    """
    if len(text) < MIN_DOCUMENT and not (len(text) > _MIN_INSTRUCTED and _has_instruction(text)):
        return []
    start = without_opening_instructions(text, 0, len(text))
    end = without_closing_instructions(text, start, len(text))
    if not text[:start].strip() and not text[end:].strip():
        start, end = _unannounced_edges(text, start, end)
    if end - start < _MIN_INSTRUCTED or is_instructions(text):
        return []
    return guarded(text, whole(text, start, end, "A long document in a user's message"))


def _has_instruction(text: str) -> bool:
    return text.endswith(("?", "？")) or is_instruction(text[:_SHORT].partition("\n")[0])


def _unannounced_edges(text: str, start: int, end: int) -> tuple[int, int]:
    """Set aside an instruction on the document's own line, or in words that we don't know.

    This leans towards finding one: keeping a line of the document costs little, and cutting the question costs all.
    """
    tail = max(end - 2 * _SHORT, start)
    opening = _SAME_LINE_OPENING.match(text, start)
    if opening and is_instruction(opening[0]):
        return opening.end(), end
    if text.endswith(("?", "？"), start, end) and (question := _SAME_LINE_QUESTION.search(text, tail)):
        return start, question.start()
    opening, closing = _SHORT_OPENING.match(text, start), _SHORT_CLOSING.search(text, tail)
    return opening.end() if opening else start, closing.start() if closing else end
