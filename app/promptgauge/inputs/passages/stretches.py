"""Dividing a stretch of text into passages, and telling instructions from material."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

Span = tuple[int, int]

MIN_PASSAGE = 80  # characters
MAX_INSTRUCTION = 800
MIN_DOCUMENT = 2000
_MAX_UNNUMBERED = 40  # more paragraphs than this are one document, not that many search hits

BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_SEPARATOR = re.compile(r"\n[ \t]*(?:-{3,}|={3,}|\*{3,})[ \t\r]*\n")
_NOUNS = r"document|doc|source|passage|chunk|result|excerpt|snippet|context|dokument|quelle|fuente"
NUMBER_LABEL = (
    rf"\[\^?\d{{1,3}}\]:?|\[(?:{_NOUNS})[ _:#]*\d{{1,3}}\]:?|(?:#+ |\*\*|-+ )?(?:{_NOUNS}) [#\[]?\d{{1,3}}\b[\]:.*]*"
)
_ITEM_LABELS = [
    re.compile(rf"^[ \t]*(?:{label})\s*", re.I | re.M)
    for label in (NUMBER_LABEL, r"\d{1,3}[.)](?= )", r"[\w./-]{1,100}\.[a-z]{2,4}(?:#\S{1,40})?:", r"[-*•](?= )")
]
_LINE_NUMBER = re.compile(r"\d+:")
# "Summarise this:" with the document's first paragraph attached, on the same line or the next.
_LEAD_IN = re.compile(r"[^\n]{3,100}?(?:: |：|[.:：]\r?\n)(?=[^\n]{200})(?![^\n]*[:：?？]\s*$)")
_ASKING = re.compile(  # for text in lower case, which is several times as quick as re.I
    r"(?:please|summari[sz]e|translate|extract|answer|explain|analy[sz]e|review|rewrite|classify|list|compare|describe"
    r"|identify|proofread|give|write|read|tell|find|use|using|respond|reply|cite|always|never|do not"
    r"|don't|keep"
    r"|you are|if you|if the (?:answer|context)|i need|i want|can you|could you|based on|given the"
    r"|here is|here's|below is|now|tl;?dr|bitte|fasse|fassen sie|übersetze|erkläre|beantworte|antworte"
    r"|résume[zr]?|tradui(?:s|sez)|resume|resuma|traduce|por favor|riassumi)\b|请|請|以下の|次の|上記"
)


class Passage(NamedTuple):
    """The characters `start:end` of a text, with the passage's own tags or number."""

    start: int
    end: int
    rule: str
    inner: Span  # the part that may be shortened
    inside: Span | None = None  # where its edges are a guess, the only part of `inner` that may go
    is_unmarked: bool = False  # no mark says where it ends, so a question may stand anywhere in it
    list_start: int | None = None  # of the stretch of which it is an item


def add_if_free(taken: list[Passage], passages: list[Passage]) -> None:
    """Put a stretch's passages in their place among `taken`, which is in order, unless any of those is in the way."""
    index = bisect_right(taken, passages[0].start, key=lambda passage: passage.end)
    if index == len(taken) or passages[-1].end <= taken[index].start:
        taken[index:index] = passages


def trimmed(text: str, start: int, end: int) -> Span:
    """Narrow a stretch to leave out the white space at its ends."""
    stretch = text[start:end]
    first = end - len(stretch.lstrip())
    return first, first + len(stretch.strip())


def whole(text: str, start: int, end: int, rule: str) -> list[Passage]:
    """Make one passage of a stretch, unless it is too short."""
    start, end = trimmed(text, start, end)
    return [Passage(start, end, rule, (start, end))] if end - start >= MIN_PASSAGE else []


def items(text: str, start: int, end: int, rule: str) -> list[Passage]:
    """Make one passage for each numbered or named item, else for each paragraph."""
    start, end = trimmed(text, start, end)
    if end - start < MIN_PASSAGE:
        return []
    stretch = text[start:end]  # sliced, so that its first character counts as the start of a line
    for label in _ITEM_LABELS:
        if label.match(stretch):
            edges = [(start + found.start(), start + found.end()) for found in _opening_labels(label, stretch)]
            spans = [
                (*trimmed(text, first, after), body) for (first, body), (after, _) in pairwise([*edges, (end, end)])
            ]
            return [
                Passage(first, last, rule, (min(body, last), last), list_start=start) for first, last, body in spans
            ]
    divider = _SEPARATOR if _SEPARATOR.search(stretch) else BLANK_LINE
    cuts = [start, *(start + edge for found in divider.finditer(stretch) for edge in found.span()), end]
    paragraphs = [trimmed(text, first, last) for first, last in zip(cuts[::2], cuts[1::2], strict=True)]
    is_one_document = any(last - first < MIN_PASSAGE for first, last in paragraphs) or len(paragraphs) > _MAX_UNNUMBERED
    if divider is BLANK_LINE and is_one_document:
        return whole(text, start, end, rule)
    return [Passage(first, last, rule, (first, last), list_start=start) for first, last in paragraphs if first < last]


def _opening_labels(label: re.Pattern[str], stretch: str) -> Iterator[re.Match[str]]:
    """Find the labels that open an item. One file's lines in grep's output, `path:12:text`, are one item together."""
    previous = None
    for found in label.finditer(stretch):
        if found[0] != previous or not _LINE_NUMBER.match(stretch, found.end()):
            yield found
        previous = found[0]


def is_instruction(paragraph: str) -> bool:
    """Whether a paragraph asks for something."""
    paragraph = paragraph.strip()
    return len(paragraph) <= MAX_INSTRUCTION and (
        paragraph.endswith(("?", "？", "؟", ":", "：", "ください。"))
        or bool(_ASKING.match(paragraph.lstrip("-*•# ").lower()))
    )


def without_opening_instructions(text: str, start: int, end: int) -> int:
    """Find where the stretch starts once the instructions that open it are set aside."""
    while True:
        start, _ = trimmed(text, start, min(end, start + 2 * MAX_INSTRUCTION))
        found = BLANK_LINE.search(text, start, min(end, start + MAX_INSTRUCTION))
        line_end = text.find("\n", start, min(end, start + MAX_INSTRUCTION))
        cut = found.start() if found and is_instruction(text[start : found.start()]) else line_end
        if cut < 0 or not is_instruction(text[start:cut]):
            return start
        if lead_in := _LEAD_IN.match(text, start, cut):
            return lead_in.end()
        start = cut + 1


def without_closing_instructions(text: str, start: int, end: int) -> int:
    """Find where the stretch ends once the question and instructions that close it are set aside."""
    while True:
        earliest = max(start, end - MAX_INSTRUCTION)
        _, end = trimmed(text, earliest, end)
        breaks = [found.start() for found in BLANK_LINE.finditer(text, earliest, end)][-1:]
        cuts = [cut for cut in (*breaks, text.rfind("\n", earliest, end)) if cut >= 0 and is_instruction(text[cut:end])]
        if not cuts:
            return end
        end = cuts[0]
