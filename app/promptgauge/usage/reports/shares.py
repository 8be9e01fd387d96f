"""Which component takes the most. A request's share of a component is that component over the sum of the five."""

from collections import defaultdict
from typing import Any

from promptgauge.request import COMPONENTS, Component
from promptgauge.usage.reports.selection import LOCAL_TOTAL, REQUESTS, Selection, group_key, group_value
from promptgauge.usage.schema import Row

_COUNTED = f"(SELECT *, nullif({LOCAL_TOTAL}, 0) AS total FROM selected)"
_LARGEST = f"(FROM {_COUNTED} WHERE total >= (SELECT quantile_cont(total, 0.95) FROM {_COUNTED}))"


def shares(selection: Selection, by: str | None = None, *, largest: bool = False) -> list[Row]:
    """Each component's share and tokens, over all requests or the largest 5%. None where no request has components."""
    source = _LARGEST if largest else _COUNTED
    measures = [
        f"""avg({name}_tokens / total) AS {name}_mean,
            quantile_cont({name}_tokens / total, 0.95) AS {name}_p95,
            sum({name}_tokens * sign(total)) AS {name}_sum"""
        for name in COMPONENTS
    ]
    counts = f"coalesce(sum({REQUESTS}), 0) AS all_requests, count(total) AS with_components, sum(total) AS tokens"
    groups = selection.grouped(", ".join([counts, *measures]), by, order="all_requests", source=source)
    tokens_p95 = _tokens_p95(selection, by, source)
    return [_nested(group, by, tokens_p95[group[by] if by else None]) for group in groups]


def mean_shares(selection: Selection, by: str) -> list[Row]:
    """The means alone, which is all that a stacked chart may show, and several times quicker."""
    measures = ", ".join(f"avg({name}_tokens / total) AS {name}" for name in COMPONENTS)
    source = f"(FROM {_COUNTED} WHERE total NOT NULL)"
    return selection.grouped(f"count(*) AS with_components, {measures}", by, order="with_components", source=source)


def leader(row: Row, measure: str = "mean") -> Component:
    """The largest component in a row of `shares` that has components."""
    return max(COMPONENTS, key=lambda component: row["shares"][component][measure])


def _nested(group: Row, by: str | None, tokens_p95: dict[str, float]) -> Row:
    counted = group["with_components"]
    return {
        **({by: group[by]} if by else {}),
        "requests": group["all_requests"],
        "with_components": counted,
        "shares": {
            name: {
                "mean": group[f"{name}_mean"],
                "p95": group[f"{name}_p95"],
                "of_total": group[f"{name}_sum"] / group["tokens"] if counted else None,
            }
            for name in COMPONENTS
        },
        "tokens": {
            name: {"mean": group[f"{name}_sum"] / counted if counted else None, "p95": tokens_p95.get(name)}
            for name in COMPONENTS
        },
    }


def _tokens_p95(selection: Selection, by: str | None, source: str) -> dict[Any, dict[str, float]]:
    """Equal to quantile_cont. Token counts repeat, so a tally of them needs a fraction of its time and memory."""
    columns = [f"{name}_tokens" for name in COMPONENTS]
    rows = selection.rows(
        f"""WITH tally AS (
                SELECT grouped, coalesce({", ".join(columns)}) AS tokens, count(*) AS n,
                       CASE {" ".join(f"WHEN {name}_tokens NOT NULL THEN '{name}'" for name in COMPONENTS)} END AS name
                FROM (SELECT *, {group_key(by)} AS grouped FROM {source} WHERE total NOT NULL)
                GROUP BY GROUPING SETS ({", ".join(f"(grouped, {column})" for column in columns)})
            ), ranked AS (
                SELECT *, sum(n) OVER (PARTITION BY grouped, name ORDER BY tokens) AS reached,
                       (sum(n) OVER (PARTITION BY grouped, name) - 1)::DOUBLE * 0.95 AS rank
                FROM tally
            )
            SELECT grouped, name, min(tokens) FILTER (reached > floor(rank)) AS below,
                   below + (min(tokens) FILTER (reached > ceil(rank)) - below) * (rank % 1) AS p95
            FROM ranked GROUP BY grouped, name, rank"""
    )
    found: dict[Any, dict[str, float]] = defaultdict(dict)
    for row in rows:
        found[group_value(row["grouped"], by)][row["name"]] = row["p95"]
    return found
