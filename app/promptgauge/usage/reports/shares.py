"""Which component takes the most. A request's share of a component is that component over the sum of the five.

The p95s equal DuckDB's quantile_cont. NumPy finds all ten in about the time that DuckDB takes for five, and much
sooner where there are thousands of groups.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from promptgauge.request import COMPONENTS, Component
from promptgauge.usage.reports.selection import LOCAL_TOTAL, REQUESTS, Selection, group_key, group_value, order_of
from promptgauge.usage.schema import Row

Tokens = NDArray[np.signedinteger]  # a row for each component, and a column for each request

_COUNTED = f"(SELECT *, nullif({LOCAL_TOTAL}, 0) AS total FROM selected)"
_LARGEST = f"(FROM {_COUNTED} WHERE total >= (SELECT quantile_cont(total, 0.95) FROM {_COUNTED}))"
_BATCH = 65_536
_WORTH_THREADS = 500_000  # requests
_THREADS = 2  # each holds a share for every request


def shares(selection: Selection, by: str | None = None, *, largest: bool = False) -> list[Row]:
    """Each component's share and tokens, over all requests or the largest 5%. None where no request has components."""
    source = _LARGEST if largest else _COUNTED
    key = group_key(by)
    selection.connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE groups AS
            SELECT {key} AS name, coalesce(sum({REQUESTS}), 0) AS all_requests, count(total) AS counted,
                   coalesce(max(total), 0) AS longest,
                   (row_number() OVER (ORDER BY {order_of(by, "all_requests")}))::INTEGER AS place
            FROM {source} {f"GROUP BY {key}" if by else ""}"""
    )
    groups = selection.rows("FROM groups ORDER BY place")
    return [
        {
            **({by: group_value(group["name"], by)} if by else {}),
            "requests": group["all_requests"],
            "with_components": group["counted"],
            **_statistics(tokens),
        }
        for group, tokens in zip(groups, _tokens(selection, source, by, groups), strict=True)
    ]


def mean_shares(selection: Selection, by: str) -> list[Row]:
    """The means alone, which is all that a stacked chart may show, and several times quicker."""
    measures = ", ".join(f"avg({name}_tokens / total) AS {name}" for name in COMPONENTS)
    source = f"(FROM {_COUNTED} WHERE total NOT NULL)"
    return selection.grouped(f"count(*) AS with_components, {measures}", by, order="with_components", source=source)


def leader(row: Row) -> Component:
    """The component with the largest mean share, in a row of `shares` that has components."""
    return max(COMPONENTS, key=lambda component: row["shares"][component]["mean"])


def _tokens(selection: Selection, source: str, by: str | None, groups: list[Row]) -> Iterator[Tokens]:
    """Each group's requests in turn. They arrive in batches, so that only one copy of them is ever held."""
    bits = 32 if all(group["longest"] < 2**31 for group in groups) else 64  # half the memory, and half the time
    columns = [f"{name}_tokens::INT{bits}" for name in COMPONENTS] + ["place"] * bool(by)
    joined = f"JOIN groups ON {group_key(by)} IS NOT DISTINCT FROM name" if by else ""
    ends = np.cumsum([0, *(group["counted"] for group in groups)])
    tokens = np.empty((len(COMPONENTS), ends[-1]), f"int{bits}")
    places = np.empty(ends[-1] if by else 0, np.min_scalar_type(len(groups)))
    requests = selection.connection.sql(f"SELECT {', '.join(columns)} FROM {source} {joined} WHERE total NOT NULL")
    filled = 0
    for batch in requests.to_arrow_reader(_BATCH):
        for target, column in zip([*tokens, places], batch.columns, strict=False):
            target[filled : filled + len(batch)] = column.to_numpy()
        filled += len(batch)
    if by:
        order = np.argsort(places, kind="stable")
        for row in tokens:
            row[:] = row[order]
    yield from np.split(tokens, ends[1:], axis=1)[:-1]


def _statistics(tokens: Tokens) -> Row:
    """Reorders `tokens`."""
    if not tokens.size:
        return {
            "shares": {name: dict.fromkeys(("mean", "p95", "of_total")) for name in COMPONENTS},
            "tokens": {name: dict.fromkeys(("mean", "p95")) for name in COMPONENTS},
        }
    totals = tokens.sum(axis=0, dtype=tokens.dtype)
    mean_total = float(totals.mean())

    def of_component(own: Tokens) -> tuple[Row, Row]:
        share, mean = own / totals, float(own.mean())
        of_share = {"mean": float(share.mean()), "p95": _p95(share), "of_total": mean / mean_total}
        return of_share, {"mean": mean, "p95": _p95(own)}

    with ThreadPoolExecutor(_THREADS) as pool:
        results = (pool.map if len(totals) > _WORTH_THREADS else map)(of_component, tokens)
        found = dict(zip(COMPONENTS, results, strict=True))
    return {kind: {name: found[name][at] for name in COMPONENTS} for at, kind in enumerate(("shares", "tokens"))}


def _p95(values: NDArray[Any]) -> float:
    """Partitions in place and at one point, which np.quantile does not, and is several times quicker for it."""
    rank = (len(values) - 1) * 0.95
    values.partition(below := int(rank))
    above = values[below + 1 :].min() if rank > below else values[below]
    return float(values[below] + (above - values[below]) * (rank - below))
