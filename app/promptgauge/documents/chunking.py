"""Summarising a document in chunks and merging the summaries, level by level, until one is left."""

from math import ceil, floor
from typing import NamedTuple

from promptgauge.core.ranges import Range, added
from promptgauge.documents.measure import Count
from promptgauge.documents.quoting import CallPricer
from promptgauge.fitting.chunks import Chunker
from promptgauge.fitting.fitter import MARGIN

_BITS = 200  # to a chunk, where there is no paragraph edge to divide at


class Chunked(NamedTuple):
    levels: list[int]  # the calls at each level: the chunks first, and one merge last
    requests: list[Range[int]]  # the input tokens of each call
    cost: Range[float] | None

    @property
    def calls(self) -> int:
        return sum(self.levels)


def capacity(pricer: CallPricer, output: int) -> int:
    """Count the tokens of a document that one call can carry."""
    limits = pricer.limits(output)
    if limits.room is None or (limits.output_cap is not None and output > limits.output_cap):
        return 0
    empty = pricer.request(Range(pricer.frame, pricer.frame, pricer.frame))
    return max(floor(limits.room * (1 - MARGIN)) - (empty.high or empty.likely), 0)


def in_chunks(pricer: CallPricer, counted: Count, answer: int) -> Chunked | None:
    """Price a document in the chunks that `split` would make of it.

    Every call pays for the task's prompt and for a whole answer. None if a call cannot hold two answers.
    """
    room = capacity(pricer, answer + pricer.reasoning.likely)
    if room < 2 * max(answer, 1):
        return None
    carried = pricer.carried(counted.alone)
    shares = _shares(counted.paragraphs or (1,), max(carried.high or 0, 1), room)
    requests, levels = [pricer.carrying(carried, share) for share in shares], [len(shares)]
    while levels[-1] > 1:
        merges = Chunker([max(answer, 1)] * levels[-1]).all(room)
        requests += [pricer.carrying(Range(answer, answer, answer), len(merge)) for merge in merges]
        levels.append(len(merges))
    costs = [cost for request in requests if (cost := pricer.cost(request, answer))]
    return Chunked(levels, requests, added(costs) if costs else None)


def _shares(paragraphs: tuple[int, ...], tokens: int, room: int) -> list[float]:
    """Give each chunk's share of a document that may come to `tokens`."""
    scale, sizes = tokens / max(sum(paragraphs), 1), []
    for size in (paragraph * scale for paragraph in paragraphs):
        bits = 1 if size <= room else ceil(min(size / room * _BITS, size))
        sizes += [size / bits] * bits
    chunker = Chunker(sizes)
    return [chunker.tokens(chunk) / tokens for chunk in chunker.all(room)]
