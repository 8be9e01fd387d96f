"""What every vocabulary offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from promptgauge.core.parts import Method

CONTEXT = 32  # characters before a join that can change the tokens after it
REMEMBERED = 100_000


class Token(NamedTuple):
    """A stretch of whole characters: one token, or several where tokens end inside a character."""

    text: str
    size: int = 1
    ids: tuple[int, ...] = ()  # empty where the vocabulary has none


class Vocabulary(ABC):
    """Special-token strings in the text are always plain text, and any `str` can be counted."""

    name: str  # for people, such as "o200k"
    version: str  # changes whenever counts might
    method: Method = "exact"
    note: str = ""  # a warning that goes with every count

    def __init__(self) -> None:
        self._counts: dict[tuple[int, int], int] = {}

    @abstractmethod
    def measure(self, text: str) -> int:
        """Count `text`, bypassing the cache."""

    def split(self, text: str) -> list[Token] | None:
        """List the tokens, whose texts join to the text as it was read; None where there are no boundaries."""
        return None

    def uncertainty(self, texts: Iterable[str]) -> float:
        """Say by how many tokens, either way, the summed counts of these texts may be off."""
        return 0.0

    def count(self, text: str) -> int:
        key = (hash(text), len(text))  # not the text, so that the cache is small and holds nobody's prompt
        if (tokens := self._counts.get(key)) is None:
            if len(self._counts) >= REMEMBERED:
                self._counts.clear()
            tokens = self._counts[key] = self.measure(text)
        return tokens

    def count_ahead(self, texts: Iterable[str]) -> None:  # noqa: B027 - most have no quicker way
        """Take a hint that each of these texts is about to be counted."""

    def count_after(self, before: str, text: str) -> int:
        """Count what `text` adds to the text before it. Tokens merge across the join, so this can be -1."""
        context = before[-CONTEXT:]
        return self.count(context + text) - self.count(context) if context else self.count(text)

    def count_stretches(self, text: str, cuts: Sequence[int]) -> list[int]:
        """Count the tokens of each stretch between `cuts`, which run from 0 to `len(text)`. They sum to the count."""
        stretches = [text[start:end] for start, end in pairwise(cuts)]
        longest = stretches.index(max(stretches, key=len))
        stretches[longest] = ""  # it takes what the others leave
        counts = list(map(self.count, stretches))
        counts[longest] = max(self.count(text) - sum(counts), 0)
        return counts

    def forget(self) -> None:
        self._counts.clear()


def whole_characters(tokens: Iterable[tuple[int, bytes]]) -> list[Token]:
    """Group a byte-level vocabulary's (id, bytes) tokens so that no character is divided."""
    grouped, ids, pending = [], [], b""
    for token_id, data in tokens:
        ids.append(token_id)
        pending += data
        try:
            grouped.append(Token(pending.decode(), len(ids), tuple(ids)))
        except UnicodeDecodeError:
            continue
        ids, pending = [], b""
    return grouped


def by_offsets(text: str, ids: Sequence[int], offsets: Sequence[tuple[int, int]]) -> list[Token]:
    """Split a text by offsets.

    Tokens that share a character are grouped, and what the encoder skipped goes with the token after it.
    """
    starts: list[int] = []
    groups: list[list[int]] = []
    reached = 0
    for token_id, (start, end) in zip(ids, offsets, strict=True):
        if not groups or starts[-1] < reached <= start < len(text):
            starts.append(reached)
            groups.append([])
        groups[-1].append(token_id)
        reached = max(reached, end)
    if not groups:
        return [Token(text, 0)] if text else []
    ends = [*starts[1:], len(text)]
    return [Token(text[a:b], len(group), tuple(group)) for a, b, group in zip(starts, ends, groups, strict=True)]
