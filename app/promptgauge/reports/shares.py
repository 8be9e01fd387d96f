"""Which component takes the most. A request's share of a component is that component over the sum of the five."""

from collections.abc import Mapping, Sequence
from datetime import date
from statistics import fmean
from typing import Any

from promptgauge.core.display import COMPONENT_COLOURS, COMPONENT_TITLES, number, percent, plural
from promptgauge.core.parts import COMPONENTS, Component
from promptgauge.core.report import MAX_BARS, UNLABELLED, Chart, Column, Report, Series, Table, notices
from promptgauge.core.schema import Row
from promptgauge.reports.grouping import By, Groups, group_columns, noun, table_name
from promptgauge.reports.selection import REQUESTS, Selection, extent, rounding_notes
from promptgauge.store.dialect import LOCAL_TOTAL

WHY_NO_COMPONENTS = "A request has components if it was logged with its prompt, for a model that promptgauge knows."

_COUNTED = f"(SELECT *, nullif({LOCAL_TOTAL}, 0) AS total FROM selected)"
_LARGEST = f"(SELECT * FROM {_COUNTED} WHERE total >= (SELECT p95(total) FROM {_COUNTED}))"
_SHARES = ", ".join(
    f"""avg({name}_tokens / total) AS {name}_mean, p95({name}_tokens / total) AS {name}_p95,
        sum(if(total IS NULL, NULL, {name}_tokens)) AS {name}_sum"""
    for name in COMPONENTS
)
_TOKENS = ", ".join(f"p95({name}_tokens) AS {name}" for name in COMPONENTS)
_COLUMNS = [
    Column("component", "Component", "text"),
    Column("mean", "Mean share", "percent"),
    Column("p95", "p95 share", "percent"),
    Column("of_total", "Of all tokens", "percent"),
    Column("mean_tokens", "Mean tokens"),
    Column("p95_tokens", "p95 tokens"),
]


def shares(selection: Selection, by: By = None, *, largest: bool = False) -> list[Row]:
    """Give each component's share and tokens, over all requests or the largest 5%. None where none has components."""
    selection, source = selection.by(by), _LARGEST if largest else _COUNTED
    # An exact p95 holds every value in memory, so the ten are found five at a time.
    groups = _groups(selection, source)
    tokens = selection.groups(_TOKENS, source=f"(SELECT * FROM {source} WHERE total IS NOT NULL)")
    for key, row in groups.items():
        for name in COMPONENTS:
            row["tokens"][name]["p95"] = tokens.get(key, {}).get(name)
    return selection.grouping.named(groups)


def mean_shares(selection: Selection, by: By = None, *, largest: bool = False) -> list[Row]:
    """Give the mean shares, and the mean tokens in all. That is what a stacked chart shows, and many times quicker."""
    measures = ", ".join(f"avg({name}_tokens / total) AS {name}" for name in COMPONENTS)
    return selection.by(by).report(
        f"count(*) AS with_components, avg(total) AS mean_tokens, {measures}",
        source=f"(SELECT * FROM {_LARGEST if largest else _COUNTED} WHERE total IS NOT NULL)",
    )


def shares_report(selection: Selection, *, largest: bool = False) -> Report:
    """Say which component takes the most. It has no table, whose p95s of tokens would take as long again."""
    total = _groups(selection, _LARGEST if largest else _COUNTED)[()]
    if not total["with_components"]:
        return Report("None of these requests has components.", [WHY_NO_COMPONENTS])
    order = sorted(COMPONENTS, key=lambda name: -total["shares"][name]["mean"])
    means, highs = ([total["shares"][name][measure] for name in order] for measure in ("mean", "p95"))
    title, is_whole = COMPONENT_TITLES[order[0]], total["with_components"] == total["requests"]
    of_total = percent(total["shares"][order[0]]["of_total"])
    counted = f"{total['with_components']:,} of {plural(total['requests'], 'request')} have components."
    series = [  # p95s don't sum to 100%, so nothing is stacked
        Series("Mean", dict(enumerate(means)), [COMPONENT_COLOURS[name] for name in order]),
        Series("p95: one request in 20 has more", dict(enumerate(highs)), style="marks"),
    ]
    names = [COMPONENT_TITLES[name] for name in order]
    return Report(
        f"{title} {'take' if title.endswith('s') else 'takes'} the most: {percent(means[0])} of the average request, "
        f"and {of_total} of {'all' if is_whole else 'the counted'} input tokens.",
        [counted] if is_whole else [counted, WHY_NO_COMPONENTS],
        notices(note=rounding_notes(selection)),
        chart=Chart("Mean share of a request", "percent", series, names, [percent(mean) for mean in means]),
    )


def shares_table(selection: Selection, by: By = None, *, largest: bool = False) -> Table | None:
    """Give `shares` with a line for each component of each group that has them."""
    names = selection.by(by).grouping.names
    lines = [
        {**row, "component": title, **row["shares"][name]}
        | {f"{measure}_tokens": tokens for measure, tokens in row["tokens"][name].items()}
        for row in shares(selection, by, largest=largest)
        if row["with_components"]
        for name, title in COMPONENT_TITLES.items()
    ]
    counts = [Column("with_components", "Requests")] * bool(names)
    return Table(table_name("shares", names), [*group_columns(*names), *_COLUMNS, *counts], lines) if lines else None


def groups_report(selection: Selection, by: str) -> Report:
    """Stack the mean shares of the groups with the most requests."""
    rows = mean_shares(selection, by)
    drawn = rows[:MAX_BARS]
    cut = [f"The {len(drawn)} with the most requests, of {len(rows):,}. The table has them all."] * (rows != drawn)
    names = [row[by] or UNLABELLED for row in drawn]
    chart = Chart(f"Mean shares by {noun(by)}", "percent", _stacked(dict(enumerate(drawn))), names)
    return Report(notices=notices(note=cut), chart=chart)


def over_time_report(selection: Selection) -> Report | None:
    """Show how the average request has changed. None unless the requests span two days or more."""
    known = extent(selection)
    days = (known["last"] - known["first"]).days if known["dated"] else 0
    period = "day" if days <= 120 else "week" if days <= 730 else "month"
    rows = {row[period]: row for row in mean_shares(selection, period) if row[period]}
    if len(rows) < 2:
        return None
    dated = {date.fromisoformat(f"{name}-01"[:10]): row for name, row in rows.items()}
    chart = Chart(f"Mean shares by {period}", "percent", _stacked(dated))
    shift = _describe_shift(list(rows.values()), period)
    return Report(f"The average request, {period} by {period}", [shift], chart=chart)


def largest_report(selection: Selection) -> Report:
    """Set the largest 5% of requests against all of them."""
    rows = [*mean_shares(selection), *mean_shares(selection, largest=True)]
    first: Component = max(COMPONENTS, key=lambda name: rows[1][name])
    sentence = (
        f"They average {number(rows[1]['mean_tokens'])} tokens. Their largest component is "
        f"{COMPONENT_TITLES[first].lower()}, at {percent(rows[1][first])}."
    )
    chart = Chart("Mean shares", "percent", _stacked(dict(enumerate(rows))), ["All requests", "Largest 5%"])
    return Report("The largest 5% of requests", [sentence], chart=chart)


def _stacked(rows: Mapping[Any, Row]) -> list[Series]:
    return [
        Series(title, {key: row[name] for key, row in rows.items()}, COMPONENT_COLOURS[name])
        for name, title in COMPONENT_TITLES.items()
    ]


def _describe_shift(rows: Sequence[Row], period: str) -> str:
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
