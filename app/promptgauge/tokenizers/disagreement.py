"""The stretches of a text on which tokenizers disagree most."""

from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from promptgauge.tokenizers.spans import windows
from promptgauge.tokenizers.tally import Tokenizer

_STRETCH = 40  # characters: a few words
_BLOCK = 1_000
_BLOCKS_SEARCHED = 40


class Disagreement(NamedTuple):
    start: int
    text: str
    tokens: dict[str, int]  # by tokenizer

    @property
    def gap(self) -> int:
        return max(self.tokens.values()) - min(self.tokens.values())


def disagreements(text: str, tokenizers: Sequence[Tokenizer], *, most: int = 5) -> list[Disagreement]:
    """Find the widest gaps between the most and the fewest tokens. Estimates take no part, having no boundaries.

    Stretches are counted, not read off the boundaries, because some tokenizers alter the text before they split it.
    A long text is first narrowed to the blocks with the widest gaps.
    """
    rivals = [tokenizer for tokenizer in tokenizers if tokenizer.has_boundaries]
    if len(rivals) < 2:
        return []
    blocks = _widest(_pieces(0, text, _BLOCK), rivals, _BLOCKS_SEARCHED)
    stretches = [piece for block in sorted(blocks) for piece in _pieces(block.start, block.text, _STRETCH)]
    return [stretch for stretch in _widest(stretches, rivals, most) if stretch.gap]


def _pieces(start: int, text: str, size: int) -> list[tuple[int, str]]:
    return [(start + window.start, text[window]) for window in windows(text, size)]


def _widest(pieces: list[tuple[int, str]], rivals: list[Tokenizer], most: int) -> list[Disagreement]:
    first_seen: dict[str, int] = {}
    for start, text in pieces:
        first_seen.setdefault(text, start)
    counted = (
        Disagreement(start, text, {rival.name: rival.vocabulary.count(text) for rival in rivals})
        for text, start in first_seen.items()
    )
    return nlargest(most, counted, key=lambda stretch: stretch.gap)
