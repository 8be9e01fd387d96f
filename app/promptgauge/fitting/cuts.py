"""The parts that a fit may shorten or drop, and the text that is left afterwards."""

import json
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple

from promptgauge.core.parts import Part
from promptgauge.core.request import Message, Text
from promptgauge.core.text import compact_json
from promptgauge.fitting.shortening import TRUNCATED, head, longest_within, marked, shrunk
from promptgauge.inputs.passages.edges import wider_closing
from promptgauge.inputs.passages.stretches import Span
from promptgauge.vocab import Vocabulary

_SEPARATOR = re.compile(r"[\s,]*|\s*[-=*]{3,}\s*")


class Cut(NamedTuple):
    """What is left of a part: nothing, where `text` is empty."""

    text: str = ""
    tokens: int = 0
    lost: tuple[Span, ...] = ()  # the stretches that went, after cuts from its inside


@dataclass(slots=True, eq=False)
class Cuttable:
    """A passage, or a tool result of the current loop."""

    part: Part
    message: Message = field(repr=False)
    inner: Span | None = None  # what may be shortened, within its own tags; None for a file, which stays or goes
    in_result: bool = False
    in_json: bool = False
    gaps: list[Span] | None = None  # where its edges are a guess, the only stretches that may go
    least: int = 0  # tokens that it must keep: all but its gaps, or the start of a question that has nothing else

    @property
    def spare(self) -> int:
        """The tokens that may go."""
        return self.part.tokens - self.least

    @property
    def span(self) -> Span:
        return self.part.span or self.inner or (0, 0)

    def shortened(self, tokens: int, vocabulary: Vocabulary, *, fragment: bool = True) -> Cut:
        """Cut the part to about `tokens`. A result keeps at least its marker; a passage may come to nothing."""
        if self.gaps is not None and isinstance(self.part.node, Text):
            return self._cut_inside(self.part.node.text, self.gaps, tokens, vocabulary)
        is_passage = self.part.component == "passages"
        if not isinstance(node := self.part.node, Text) or self.inner is None or (is_passage and tokens <= 0):
            return Cut()
        original = node.text[slice(*self.inner)]
        frame = max(self.part.tokens - vocabulary.count(original), 0)
        if node.stored_as == "json" and self.part.span is None:
            text = _shortened_json(original, tokens - frame, vocabulary)
        else:
            text = self._shortened_text(original, tokens - frame, vocabulary, fragment)
        if not text and is_passage:
            return Cut()
        text = text or TRUNCATED
        (start, end), (first, last) = self.span, self.inner
        return Cut(node.text[start:first] + text + node.text[last:end], frame + vocabulary.count(text))

    def _cut_inside(self, text: str, gaps: list[Span], tokens: int, vocabulary: Vocabulary) -> Cut:
        """Keep all but the gaps, an equal start of each gap and, given the room, more of the closing."""
        start, end = self.span
        if gaps and gaps[-1][1] < end:
            (first, last), affordable = gaps[-1], (end - start) * (tokens - self.least) // max(self.part.tokens, 1)
            gaps = [*gaps[:-1], (first, max(wider_closing(text, (first, end), last, affordable), first))]
        shortest_first = sorted(gaps, key=lambda gap: gap[1] - gap[0])

        def lost_at(length: int, *, at_boundaries: bool = False) -> list[Span]:
            lost = []
            for left, (first, last) in zip(range(len(gaps), 0, -1), shortest_first, strict=True):
                kept = min(length // left, last - first)
                kept = len(head(text[first:last], kept, fragment=False)) if at_boundaries else kept
                length -= kept
                lost += [(first + kept, last)] if first + kept < last else []
            return sorted(lost)

        def written(lost: list[Span]) -> str:
            edges = [start, *chain.from_iterable(lost), end]
            kept = (text[first:last].strip() for first, last in zip(edges[::2], edges[1::2], strict=True))
            return f"\n\n{TRUNCATED}\n\n".join(kept).strip()

        length, most = 0, sum(last - first for first, last in gaps)
        if tokens > self.least:
            length = longest_within(tokens, most, lambda size: vocabulary.count(written(lost_at(size))))
        lost = lost_at(length, at_boundaries=True)
        return Cut(kept := written(lost), vocabulary.count(kept), tuple(lost))

    def _shortened_text(self, original: str, tokens: int, vocabulary: Vocabulary, fragment: bool) -> str:
        unescaped = _unescaped(original) if self.in_json and self.part.span else None
        text = original if unescaped is None else unescaped

        def written(kept: str) -> str:
            kept = marked(kept) if self.in_result and len(kept) < len(text) else kept
            return kept if unescaped is None else json.dumps(kept, ensure_ascii=original.isascii())[1:-1]

        length = longest_within(tokens, len(text), lambda size: vocabulary.count(written(text[:size])))
        kept = head(text, length, fragment=fragment)
        return written(kept) if kept.strip() else ""


def _shortened_json(text: str, tokens: int, vocabulary: Vocabulary) -> str:
    value = json.loads(text)
    length = longest_within(tokens, len(text), lambda size: vocabulary.count(compact_json(shrunk(value, size))))
    return compact_json(shrunk(value, length))


def _unescaped(text: str) -> str | None:
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return None


def is_json(text: str) -> bool:
    """Whether a text is a JSON object or list."""
    try:
        return isinstance(json.loads(text, strict=False), dict | list)
    except (ValueError, RecursionError):
        return False


class Spliced:
    """A text once its parts are cut, and where its old positions now are."""

    def __init__(self, text: str, parts: Sequence[Cuttable], cuts: Mapping[Cuttable, Cut]) -> None:
        splices = [(*part.span, cuts[part].text) for part in parts if part in cuts and cuts[part].text]
        is_marked = bool(splices)
        for start, end, is_all in _dropped_runs(text, parts, cuts):
            splices.append((start, end, "" if is_marked else _marker(parts[0], is_all)))
            is_marked = True
        splices.sort()
        self._ends = [end for _, end, _ in splices]
        self._shifts = [0, *accumulate(len(new) - (end - start) for start, end, new in splices)]
        stretches = zip([0, *self._ends], [*splices, (len(text), 0, "")], strict=True)
        self.text = "".join([text[position:start] + new for position, (start, _, new) in stretches])
        if parts[0].in_result and not parts[0].in_json and not any(new for _, _, new in splices):
            self.text = marked(self.text.rstrip())

    def span_after(self, span: Span) -> Span:
        start, end = (min(edge + self._shifts[bisect_right(self._ends, edge)], len(self.text)) for edge in span)
        return start, end


def _marker(part: Cuttable, is_all: bool) -> str:
    """Give what stands in for dropped parts.

    An emptied list of hits would tell the model that the search found nothing.
    """
    if not (part.in_json and is_all and part.part.span):
        return ""
    return TRUNCATED if part.span == part.inner else json.dumps(TRUNCATED)


def _dropped_runs(text: str, parts: Sequence[Cuttable], cuts: Mapping[Cuttable, Cut]) -> list[tuple[int, int, bool]]:
    """List each run of dropped parts with one of the separators beside it, and whether it is a whole list."""
    lists = [[parts[0]]]
    for before, part in pairwise(parts):
        if _SEPARATOR.fullmatch(text, before.span[1], part.span[0]):
            lists[-1].append(part)
        else:
            lists.append([part])
    runs = []
    for items in lists:
        is_dropped = [part in cuts and not cuts[part].text for part in items]
        for dropped, group in groupby(range(len(items)), key=is_dropped.__getitem__):
            indexes = list(group)
            first, last = indexes[0], indexes[-1]
            if dropped and last + 1 < len(items):
                runs.append((items[first].span[0], items[last + 1].span[0], False))
            elif dropped:
                runs.append((items[first - 1].span[1] if first else items[0].span[0], items[last].span[1], not first))
    return runs
