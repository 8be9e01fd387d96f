"""A long document pasted into a user's message, with at most a short instruction before or after it."""

import re

from promptgauge.formats.passages.stretches import (
    Passage,
    is_instruction,
    whole,
    without_closing_instructions,
    without_opening_instructions,
)

_MIN_ALONE = 2000  # characters
_MIN_INSTRUCTED = 900  # beside an instruction, less is needed to tell a document from a long message
_SHORT = 200
_SAME_LINE_OPENING = re.compile(r"[^\n]{3,300}?(?:[:?.] |[：？。])")
_SAME_LINE_QUESTION = re.compile(r"(?<=[.!。])[^.!。\n]{3,300}[?？]\s*$")
_SHORT_OPENING = re.compile(rf"[^\n]{{3,{_SHORT}}}[.!。][ \r]*\n[ \r]*\n")
_SHORT_CLOSING = re.compile(rf"\n[ \r]*\n[^\n]{{3,{_SHORT}}}\s*$")


def pasted_document(text: str) -> list[Passage]:
    if len(text) < _MIN_ALONE and not (len(text) > _MIN_INSTRUCTED and _has_instruction(text)):
        return []
    start = without_opening_instructions(text, 0, len(text))
    end = without_closing_instructions(text, start, len(text))
    if not text[:start].strip() and not text[end:].strip():
        start, end = _unannounced_edges(text, start, end)
    return whole(text, start, end, "A long document in a user's message") if end - start >= _MIN_INSTRUCTED else []


def _has_instruction(text: str) -> bool:
    return text.endswith(("?", "？")) or is_instruction(text[:_SHORT].partition("\n")[0])


def _unannounced_edges(text: str, start: int, end: int) -> tuple[int, int]:
    """An instruction on the document's own line, or in words that we don't know.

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
