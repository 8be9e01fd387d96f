"""Summarising a document in chunks and merging the summaries, level by level, until one is left."""

from math import ceil, floor
from typing import NamedTuple

from promptgauge.core.ranges import Range, added
from promptgauge.documents.quoting import CallPricer

MARGIN = 0.02  # of the room, as a fit leaves. Importing it from there would slow every worker's start


class Chunked(NamedTuple):
    levels: list[int]  # the calls at each level: the chunks first, and one merge last
    sizes: list[int]  # the input tokens of one call at each level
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


def in_chunks(pricer: CallPricer, alone: Range[int], answer: int) -> Chunked | None:
    """Price a document in chunks.

    Every call pays for the task's prompt and for a whole answer. None if a call cannot hold two answers.
    """
    output = answer + pricer.workload.reasoning_tokens
    room = capacity(pricer, output)
    if room < 2 * max(answer, 1):
        return None
    carried = pricer.carried(alone)
    levels = [max(ceil((carried.high or 0) / room), 1)]
    requests = [_one_of(levels[0], pricer, carried)]
    while levels[-1] > 1:
        summaries = levels[-1] * answer
        levels.append(ceil(levels[-1] / (room // max(answer, 1))))
        requests.append(_one_of(levels[-1], pricer, Range(summaries, summaries, summaries)))
    costs = [pricer.cost(request, output) for request in requests]
    known = [cost.times(calls) for cost, calls in zip(costs, levels, strict=True) if cost]
    return Chunked(levels, [request.likely for request in requests], added(known) if known else None)


def _one_of(calls: int, pricer: CallPricer, carried: Range[int]) -> Range[int]:
    return pricer.carrying(carried, lambda tokens: ceil(tokens / calls))
