"""Dividing a text into chunks at paragraph edges. `split` sends these chunks, and a quote prices them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from promptgauge.fitting.shortening import SENTENCE, head
from promptgauge.inputs.passages.stretches import Span
from promptgauge.vocab import Vocabulary

# From paragraphs down to characters. Inside a JSON string, no edge may fall within an escape.
PLAIN = (re.compile(r"\n(?:[ \t\r]*\n)+"), re.compile(r"\n"), SENTENCE, re.compile(r" +"), None)
ESCAPED = (re.compile(r"(?:\\n){2,}"), re.compile(r"\\n|\. |。|\\u3002"), re.compile(r" +"))


def units(
    text: str, within: Span, room: float, vocabulary: Vocabulary, edges: Sequence[re.Pattern[str] | None] = PLAIN
) -> list[tuple[Span, int]]:
    """Divide a stretch into paragraphs, with their tokens. One that is over `room` is divided at finer edges."""
    (start, end), (edge, *finer) = within, edges
    if edge:
        inside = [found.end() - start for found in edge.finditer(text, start, end)]
    else:
        inside, finer = [len(head(text[start:end], (end - start) // 2)) or (end - start) // 2], [None]
    cuts = sorted({0, *inside, end - start})
    found = []
    for (first, last), size in zip(pairwise(cuts), vocabulary.count_stretches(text[start:end], cuts), strict=True):
        span, is_too_long = (start + first, start + last), size > room and last - first > 1
        found += units(text, span, room, vocabulary, finer) if is_too_long and finer else [(span, size)]
    return found


class Chunker:
    """Chooses runs of units, given the tokens of each."""

    def __init__(self, sizes: Sequence[float]) -> None:
        self._before = [0, *accumulate(sizes)]

    def tokens(self, chunk: range) -> float:
        return self._before[chunk.stop] - self._before[chunk.start]

    def after(self, previous: range, room: float, overlap: float = 0) -> range:
        """Give the longest next chunk within `room`, with at least one new unit.

        It opens with the units that hold the previous chunk's last `overlap` tokens, where they leave it half its room.
        """
        start = new = previous.stop
        spare = min(room / 2, room - self.tokens(range(new, new + 1)))
        while start > previous.start and self.tokens(range(start, new)) < overlap:
            if self.tokens(range(start - 1, new)) > spare:
                break
            start -= 1
        return range(start, max(bisect_right(self._before, self._before[start] + room) - 1, new + 1))

    def all(self, room: float) -> list[range]:
        """Divide all the units into chunks with no overlap."""
        chunks = [range(0)]
        while chunks[-1].stop < len(self._before) - 1:
            chunks.append(self.after(chunks[-1], room))
        return chunks[1:]
