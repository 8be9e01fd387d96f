"""Which component takes the most. A request's share of a component is that component over the sum of the five."""

from collections.abc import Sequence
from statistics import fmean

from promptgauge.core.display import COMPONENT_TITLES, number, percent, plural
from promptgauge.core.parts import COMPONENTS, Component
from promptgauge.recording.schema import Row
from promptgauge.reports.grouping import By, Groups
from promptgauge.reports.selection import LOCAL_TOTAL, REQUESTS, Selection

_COUNTED = f"(SELECT *, nullif({LOCAL_TOTAL}, 0) AS total FROM selected)"
_LARGEST = f"(SELECT * FROM {_COUNTED} WHERE total >= (SELECT p95(total) FROM {_COUNTED}))"
_SHARES = ", ".join(
    f"""avg({name}_tokens / total) AS {name}_mean, p95({name}_tokens / total) AS {name}_p95,
        sum(if(total IS NULL, NULL, {name}_tokens)) AS {name}_sum"""
    for name in COMPONENTS
)
_TOKENS = ", ".join(f"p95({name}_tokens) AS {name}" for name in COMPONENTS)


def shares(selection: Selection, by: By = None, *, largest: bool = False) -> list[Row]:
    """Give each component's share and tokens, over all requests or the largest 5%. None where none has components."""
    selection, source = selection.by(by), _LARGEST if largest else _COUNTED
    # An exact p95 holds every value in memory, so the ten are found five at a time.
    groups, tokens = _groups(selection, source), _p95_tokens(selection, source)
    return selection.grouping.named({key: with_p95(row, tokens.get(key, {})) for key, row in groups.items()})


def overall_shares(selection: Selection, *, largest: bool = False) -> Row:
    """Give `shares` without the p95 of tokens, in half its time, for all requests or the largest 5%."""
    return _groups(selection, _LARGEST if largest else _COUNTED)[()]


def p95_tokens(selection: Selection) -> Row:
    """Give the p95 of each component's tokens, over all requests."""
    return _p95_tokens(selection, _COUNTED)[()]


def with_p95(row: Row, tokens: Row) -> Row:
    """Complete a row of `overall_shares` with `p95_tokens`."""
    return row | {"tokens": {name: {**row["tokens"][name], "p95": tokens.get(name)} for name in COMPONENTS}}


def mean_shares(selection: Selection, by: By = None) -> list[Row]:
    """Give the mean shares, and the mean tokens in all. That is what a stacked chart shows, and many times quicker."""
    measures = ", ".join(f"avg({name}_tokens / total) AS {name}" for name in COMPONENTS)
    return selection.by(by).report(
        f"count(*) AS with_components, avg(total) AS mean_tokens, {measures}",
        source=f"(SELECT * FROM {_COUNTED} WHERE total IS NOT NULL)",
    )


def leader(row: Row) -> Component:
    """Name the component with the largest mean share, in a row of `shares` that has components."""
    return max(COMPONENTS, key=lambda component: row["shares"][component]["mean"])


def describe_shift(rows: Sequence[Row], period: str) -> str:
    """Say how the average request changed between the first and last quarters of the periods in `mean_shares`."""
    count = max(len(rows) // 4, 1)
    first, last = (
        {
            name: fmean([row[name] for row in end], [row["with_components"] for row in end])
            for name in (*COMPONENTS, "mean_tokens")
        }
        for end in (rows[:count], rows[-count:])
    )
    moved = max(COMPONENTS, key=lambda name: abs(last[name] - first[name]))
    return (
        f"The average request had {number(first['mean_tokens'])} tokens in the first {plural(count, period)}, and "
        f"{number(last['mean_tokens'])} in the last {count:,}. The share of {COMPONENT_TITLES[moved].lower()} went "
        f"from {percent(first[moved])} to {percent(last[moved])}."
    )


def _groups(selection: Selection, source: str) -> Groups:
    counts = f"coalesce(sum({REQUESTS}), 0) AS all_requests, count(total) AS with_components"
    groups = selection.groups(f"{counts}, {_SHARES}", order="all_requests", source=source)
    return {key: _nested(group) for key, group in groups.items()}


def _p95_tokens(selection: Selection, source: str) -> Groups:
    return selection.groups(_TOKENS, source=f"(SELECT * FROM {source} WHERE total IS NOT NULL)")


def _nested(group: Row) -> Row:
    counted = group["with_components"]
    all_tokens = sum(group[f"{name}_sum"] or 0 for name in COMPONENTS)
    row = {"requests": group["all_requests"], "with_components": counted, "shares": {}, "tokens": {}}
    for name in COMPONENTS:
        own = group[f"{name}_sum"]
        of_total = own / all_tokens if counted else None
        row["shares"][name] = {"mean": group[f"{name}_mean"], "p95": group[f"{name}_p95"], "of_total": of_total}
        row["tokens"][name] = {"mean": own / counted if counted else None}
    return row
