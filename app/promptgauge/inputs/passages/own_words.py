"""What may be the user's own words in a text that no mark closes: its questions, and what it quotes.

Keeping a line of a document costs little and cutting a question costs all, so these rules lean towards keeping.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median

from promptgauge.inputs.passages.marked import marked_passages
from promptgauge.inputs.passages.stretches import (
    BLANK_LINE,
    MAX_INSTRUCTION,
    MIN_DOCUMENT,
    Passage,
    Span,
    is_instruction,
    trimmed,
)

_FEW = 3  # places. A sign that a text shows more often may be a habit of the text, as in an interview
_MARKER = 40  # characters, about what it takes to mark a cut
_MAX_WRAPPER = 300  # characters of a tag or fence, and of the words that introduce it
_LINE_END = re.compile(r"\n")
# Every question mark in Unicode, but not one in an address or in code. Greek's is usually typed as a semicolon.
_QUESTION_MARK = re.compile(
    r"(?<![(\[])\?(?![A-Za-z0-9_=.&:;,>]| [^\n?]{1,80} : )|(?<=[\u0370-\u03ff\u1f00-\u1fff]);"
    r"|[\xbf\u037e\u055e\u061f\u1367\u1945\u203d\u2047-\u2049\u2753\u2754\u2cfa\u2cfb\u2e18\u2e2e\u2e54\ua60f\ua6f7"
    r"\ufe16\ufe56\uff1f\U00011143\U0001e95f]"
)
_QUESTION_WORDS = re.compile(  # in lower case, for a question that is written without a mark
    r"^\W*(?:\d+\W+)?(?:what|which|who|whose|when|where|why|how|is|are|does|do|did|can|could|should|would|will"
    r"|state|say|show|check|suggest|my question|question|i wonder|i'd like|i would like|let me know"
    r"|welche\w?|wie|warum|quel(?:le)?s?|pourquoi|est-ce|qué|cuál|cómo|qual|quale|как\w{0,2}|почему|هل|ماذا|كيف)\b"
    r"|(?:[吗嗎呢か까]|나요|가요|ไหม)\W*$|哪|什么|什麼|是否|क्या|कौन"
)


def own_words(text: str, passages: Sequence[Passage], room: float) -> list[Span]:
    """Find the stretches that stay when the passages of one unmarked text are cut, in order.

    A few questions and quotations stay whatever the room. Weaker signs, and signs that the text is full of, are
    heeded while they leave a fair part of `room`, in characters, to the rest.
    """
    if len(passages) > 1:
        paragraphs = [span for passage in passages for span in _after_item(text, passage, passage is passages[-1])]
    else:
        paragraphs = list(short_paragraphs(text, passages[0].inner))
    questions = _joined(span for span in paragraphs if has_question_mark(text[slice(*span)]))
    kept = questions if len(questions) <= _FEW or _size(questions) <= room * 0.75 else []
    if len(passages) > 1:
        return kept

    start, end = passages[0].inner
    quoted = _joined(_quotations(text, (start, end)))
    if len(quoted) <= _FEW and _size(quoted) <= (end - start) / 2:
        kept = _joined([*kept, *quoted])
    asking = [span for span in paragraphs if _asks(text[slice(*span)])]
    near_end = end - min(2 * MIN_DOCUMENT, (end - start) // 4)
    weaker = [
        [span for span in quoted if span[0] < start + MIN_DOCUMENT or span[1] > end - MIN_DOCUMENT],
        _if_few(asking),
        _if_few(_odd_ones(text, (start, end))),
        # What follows an instruction near the end belongs to it: a list of tasks, or the clause to be judged.
        [(first, end) for first, _ in [*asking, *questions] if first >= near_end],
    ]
    for spans in weaker:
        if _size(wider := _joined([*kept, *spans])) <= room / 2:
            kept = wider
    return kept


def requests_in(text: str, passage: Passage) -> list[Span]:
    """Find what evidently asks for something: a few questions or quotations, and an end that holds a request."""
    (start, end), (first, last) = passage.inner, passage.inside or passage.inner
    paragraphs = list(short_paragraphs(text, passage.inner))
    asking = [span for span in paragraphs if has_question_mark(text[slice(*span)]) or _asks(text[slice(*span)])]
    openings = [(start, span[1]) for span in asking if span[1] <= first]
    closings = [(span[0], end) for span in asking if span[1] > last]
    kept = own_words(text, [passage], 0) if passage.list_start is None else []
    return _joined([*openings, *kept, *closings])


def has_question_mark(paragraph: str) -> bool:
    """Whether a paragraph has a question mark, in any script."""
    return _QUESTION_MARK.search(paragraph) is not None


def short_paragraphs(text: str, within: Span) -> Iterator[Span]:
    """Yield the short paragraphs, and the short lines of the long ones."""
    for start, end in _divided(text, within, BLANK_LINE):
        pieces = [(start, end)] if end - start <= MAX_INSTRUCTION else _divided(text, (start, end), _LINE_END)
        yield from (piece for piece in pieces if piece[1] - piece[0] <= MAX_INSTRUCTION)


def _divided(text: str, within: Span, divider: re.Pattern[str]) -> list[Span]:
    edges = [within[0], *(edge for found in divider.finditer(text, *within) for edge in found.span()), within[1]]
    spans = (trimmed(text, start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [(start, end) for start, end in spans if start < end]


def _after_item(text: str, item: Passage, is_last: bool) -> list[Span]:
    """List the paragraphs of a list's item that may only follow it. Its label vouches for the first."""
    paragraphs = _divided(text, item.inner, BLANK_LINE)[item.inner[0] > item.start :]
    return [span for span in (paragraphs if is_last else paragraphs[-1:]) if span[1] - span[0] <= MAX_INSTRUCTION]


def _asks(paragraph: str) -> bool:
    return is_instruction(paragraph) or _QUESTION_WORDS.search(paragraph.lower()) is not None


def _odd_ones(text: str, within: Span) -> list[Span]:
    """Find the paragraphs that are far shorter than the text's usual one, which takes no knowledge of its language."""
    paragraphs = _divided(text, within, BLANK_LINE)
    if len(paragraphs) < 3:
        paragraphs = _divided(text, within, _LINE_END)
    usual = median([end - start for start, end in paragraphs] or [0])
    return [(start, end) for start, end in paragraphs if end - start <= min(usual * 0.6, MAX_INSTRUCTION)]


def _quotations(text: str, within: Span) -> Iterator[Span]:
    """Find the short marked texts, each with its tags or fence and the words that introduce it."""
    for passage in marked_passages(text, in_system=False):
        if passage.end - passage.start < MIN_DOCUMENT:
            earliest, latest = max(passage.start - _MAX_WRAPPER, 0), passage.end + _MAX_WRAPPER
            before = [found.end() for found in BLANK_LINE.finditer(text, earliest, passage.start)]
            after = BLANK_LINE.search(text, passage.end, latest)
            start = max(before[-1] if before else earliest, within[0])
            end = min(after.start() if after else latest, within[1])
            if start < end:
                yield start, end


def _if_few(spans: Iterable[Span]) -> list[Span]:
    joined = _joined(spans)
    return joined if len(joined) <= 3 * _FEW else []


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Sort stretches, and join those with too little between them to be worth a cut."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] <= _MARKER:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _size(spans: list[Span]) -> int:
    return sum(end - start + _MARKER for start, end in spans)


def gaps(within: Span, kept: Iterable[Span]) -> list[Span]:
    """List what is left of a stretch between those that stay, where that is worth a cut."""
    start, end = within
    inside = [(max(first, start), min(last, end)) for first, last in kept if first < end and last > start]
    joined = _joined([(start, start), *inside, (end, end)])
    return [(before[1], after[0]) for before, after in pairwise(joined)]
