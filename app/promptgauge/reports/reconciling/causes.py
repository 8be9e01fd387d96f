"""Splitting the gap between a bill and the log among its causes, in pieces that sum to it.

What was billed is first valued at the log's own prices. Its difference from the log is one of volume: calls that one
side lacks. What the bill differs by beyond that is one of rate, if it is steady from day to day.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from statistics import median
from typing import NamedTuple

from promptgauge.reports.periods import DAY

CAUSES = {
    "unlogged": "Calls that the log never saw",
    "unbilled": "Calls that were not billed",
    "rate": "A different rate",
    "unpriced": "Items that promptgauge does not price",
    "unexplained": "Unexplained",
    "timing": "Calls billed on the next or previous day",
    "unfinished": "The export's unfinished last day",
    "rounding": "Rounding",
}
ALLOWED = ("timing", "unfinished", "rounding")  # these are no fault of either side

_SAME_RATE = 0.002
_MAX_NOISE = 0.02  # an amount that is rounded by more than this says nothing of its rate
_MOST_DAYS = 0.6
_MIN_DAYS, _MIN_RUN = 3, 5  # that must share a rate, if they are most of the days and if they are not
_VARIED = 1.05

Amounts = defaultdict[str | None, float]  # by kind of token, which is None where the export does not say
Key = tuple[date, str | None]  # a day and a model
amounts = partial(defaultdict[str | None, float], float)


@dataclass
class Cell:
    """One day and model. Amounts are dollars."""

    logged: Amounts = field(default_factory=amounts)
    billed: Amounts = field(default_factory=amounts)
    listed: Amounts = field(default_factory=amounts)  # what was billed, before any discount that the export states
    worth: Amounts = field(default_factory=amounts)  # the billed tokens at the log's prices, where it gives tokens
    items: Amounts = field(default_factory=amounts)  # what else was billed, by name
    noise: float = 0  # the most that rounding can explain
    more_calls: int | None = None  # billed less logged, where the export counts them
    unpriced: float = 0  # the most that the logged calls with no cost can explain
    early: float = 0  # the logged calls that may have been billed on the day before
    late: float = 0  # and on the day after
    states_list: bool = False


class _Sample(NamedTuple):
    day: date
    listed: float
    expected: float
    noise: float
    needs_variety: bool  # to tell a higher or lower rate from the same share of calls missing each day

    def has_rate(self, rate: float) -> bool:
        return abs(self.listed - rate * self.expected) <= self.noise + _SAME_RATE * self.listed


def split_gaps(cells: Mapping[Key, Cell], unfinished: date | None) -> dict[Key, dict[str, float]]:
    """Give each cell's gap, billed less logged, as a piece for each of `CAUSES`."""
    samples = defaultdict(list)
    for (day, model), cell in cells.items():
        for kind, listed in cell.listed.items():
            noise = cell.noise / len(cell.listed)
            if listed * _MAX_NOISE > noise and (expected := cell.worth.get(kind, cell.logged.get(kind, 0))) > 0:
                is_open = kind not in cell.worth and (cell.states_list or listed > expected)
                samples[model, kind].append(_Sample(day, listed, expected, noise, is_open))
    rates = {key: _steady_rates(own) for key, own in samples.items()}
    # A model with too few days of its own has the rate that most of the bill has.
    pooled = [sample for own in samples.values() for sample in own]
    usual = pooled and _shared_rate(pooled, median(sample.listed / sample.expected for sample in pooled))
    pieces = {}
    for (day, model), cell in cells.items():
        own = {}
        for kind in {*cell.listed, *cell.logged, *cell.worth}:
            steady = rates.get((model, kind))
            own[kind] = steady[min(steady, key=lambda other: abs(other - day))] if steady else usual or 1.0
        pieces[day, model] = _split(cell, own)
    for (day, model), earlier in sorted(pieces.items(), key=lambda item: item[0][0]):
        if later := pieces.get((day + DAY, model)):
            _move_over_midnight(earlier, later, cells[day, model].late)
            _move_over_midnight(later, earlier, cells[day + DAY, model].early)
        if day == unfinished:
            earlier["unfinished"] = earlier["unbilled"] + min(earlier["unexplained"], 0)
            earlier["unbilled"], earlier["unexplained"] = 0.0, max(earlier["unexplained"], 0)
    return pieces


def _steady_rates(samples: Sequence[_Sample]) -> dict[date, float]:
    """Find the days whose ratio of billed to expected is 1, or is one that enough other days share."""
    found = {sample.day: 1.0 for sample in samples if sample.has_rate(1)}
    for sample in sorted(samples, key=lambda sample: -sample.expected):
        if sample.day not in found and (rate := _shared_rate(samples, sample.listed / sample.expected)):
            found |= {other.day: rate for other in samples if other.has_rate(rate)}
    return found


def _shared_rate(samples: Sequence[_Sample], guess: float) -> float | None:
    alike = [sample for sample in samples if sample.has_rate(guess)]
    if len(alike) < _MIN_DAYS or all(sample.has_rate(1) for sample in alike):
        return None
    sizes, days = [sample.expected for sample in alike], sorted({sample.day for sample in alike})
    is_varied = max(sizes) > _VARIED * min(sizes) and len(days) >= _MIN_DAYS
    is_most = len(alike) >= _MOST_DAYS * len(samples) and (is_varied or not any(each.needs_variety for each in alike))
    # A rate that held for only part of the time shows in most of the days of one stretch.
    is_run = is_varied and len(days) >= _MIN_RUN
    is_run = is_run and len(alike) >= _MOST_DAYS * sum(days[0] <= sample.day <= days[-1] for sample in samples)
    return sum(sample.listed for sample in alike) / sum(sizes) if is_most or is_run else None


def _split(cell: Cell, rates: Mapping[str | None, float]) -> dict[str, float]:
    pieces = dict.fromkeys(CAUSES, 0.0)
    pieces["unpriced"] = sum(cell.items.values())
    pieces["rate"] = sum(cell.billed.values()) - sum(cell.listed.values())
    volume, rest = amounts(), 0.0
    for kind, rate in rates.items():
        listed = cell.listed.get(kind, 0)
        worth = cell.worth.get(kind, listed / rate)
        volume[kind] = worth - cell.logged.get(kind, 0)
        pieces["rate"] += (rate - 1) * worth
        rest += listed - rate * worth
    more = sum(volume.values())
    if abs(more) > cell.noise:
        unpriced = min(max(more, 0), cell.unpriced)
        pieces["unpriced"] += unpriced
        cause = ("unlogged" if more > 0 else "unbilled") if _is_whole_calls(cell, volume) else "unexplained"
        pieces[cause] += more - unpriced
    else:
        pieces["rounding"] += more
    pieces["unexplained" if abs(rest) > cell.noise else "rounding"] += rest
    return pieces


def _is_whole_calls(cell: Cell, volume: Amounts) -> bool:
    """Say whether a difference looks like calls, which have both input and output, and not like one kind of token."""
    more, logged = sum(volume.values()), sum(cell.logged.values())
    if cell.more_calls is not None:
        return cell.more_calls * more > 0
    if None in volume or not logged:
        return True
    output, logged_output = volume.get("output", 0), cell.logged.get("output", 0)
    sides = ((output, logged_output), (more - output, logged - logged_output))
    # A side that would have moved by little more than the rounding is no evidence.
    return all(
        moved * more > cell.noise * abs(more) or abs(more) * own <= 4 * cell.noise * logged for moved, own in sides
    )


def _move_over_midnight(logged_on: dict[str, float], billed_on: dict[str, float], at_most: float) -> None:
    moved = min(-logged_on["unbilled"], billed_on["unlogged"], at_most)
    for pieces, cause, usd in ((logged_on, "unbilled", -moved), (billed_on, "unlogged", moved)):
        pieces[cause] -= usd
        pieces["timing"] += usd
