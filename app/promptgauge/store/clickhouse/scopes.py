"""Which stored rows a change could touch. More than those do no harm, and each rule of `matching` must be covered."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Any

import pyarrow as pa

from promptgauge.recording import ids
from promptgauge.store.clickhouse.connection import ROWS_AT_ONCE, ClickHouse
from promptgauge.store.clickhouse.excerpts import Scope
from promptgauge.store.clickhouse.tables import UNDATED
from promptgauge.store.dialect import literal
from promptgauge.store.duckdb.matching import Arrival

_IS_TOTAL = "(ifNull(requests, 0) <> 1 OR stored_at IN (SELECT stored_at FROM totals_steps))"
_IS_DERIVED = f"match(id, {literal(f'^{ids.DERIVED}$')})"
_MIXER = 4099  # makes one number of the input and the output, since a long list of pairs is slow to parse


def of_arrival(arrival: Arrival) -> Scope:
    """Choose the rows that arriving ones could repeat, complete or replace."""
    rows = arrival.rows
    names, days = _values(rows, "id"), _days(rows)
    conditions = [_namesakes(names, days)]
    is_derived = re.compile(ids.DERIVED).fullmatch
    sizes = {
        (tokens_in or 0) * _MIXER + (tokens_out or 0)
        for name, tokens_in, tokens_out in zip(
            names, _values(rows, "input_tokens"), _values(rows, "output_tokens"), strict=True
        )
        if is_derived(name)
    }
    if sizes:
        size = f"ifNull(input_tokens, 0) * {_MIXER} + ifNull(output_tokens, 0)"
        conditions.append(f"({_on(days)} AND {size} IN {literal(sorted(sizes))})")
    if arrival.origin != "totals":
        return {"usage": " OR ".join(conditions)}
    conditions.append(f"({_on(days)} AND {_IS_TOTAL})")
    return {"usage": " OR ".join(conditions), "replaced": conditions[0], "totals_steps": "true"}


def of_inbox(rows: pa.Table, withdrawn: pa.Table) -> Scope:
    """Choose the rows that recorded ones could repeat, and those that a collector takes back."""
    if not len(withdrawn):
        return of_arrival(Arrival(rows))
    taken_back = _namesakes(_values(withdrawn, "id"), _days(withdrawn))
    return {"usage": f"{of_arrival(Arrival(rows))['usage']} OR {taken_back}", "replaced": taken_back}


def of_import(clickhouse: ClickHouse, import_id: int) -> Iterator[Scope]:
    """Choose an import's rows and all their other versions, a part at a time. The caller must remove each part."""
    both = "(SELECT * FROM usage UNION ALL SELECT * FROM replaced)"
    own = f"FROM {both} WHERE import_id = {import_id:d}"
    query = f"""
        SELECT id {own} LIMIT {ROWS_AT_ONCE}
        UNION ALL SELECT id {own} AND {_IS_TOTAL}
        UNION ALL SELECT id FROM {both} WHERE {_IS_TOTAL} AND time IN (SELECT time {own} AND {_IS_TOTAL})"""
    while names := _values(clickhouse.arrow(query), "id"):
        condition = f"id IN {literal(sorted(set(names)))}"
        yield {"usage": condition, "replaced": condition, "totals_steps": "true"}


def coverage(clickhouse: ClickHouse, rows: pa.Table) -> pa.Table:
    """Sum up what the log holds for each model and import, on the days of these rows."""
    found = clickhouse.arrow(f"""
        SELECT toString(day) AS date, coalesce(model_id, lowerUTF8(model), '') AS spelling, import_id,
            toString(min(time)) AS first, toString(max(time)) AS last, groupUniqArray(lowerUTF8(customer)) AS customers,
            max(customer IS NULL) AS for_anyone, max({_IS_DERIVED} OR {_IS_TOTAL}) AS vague
        FROM usage_versions FINAL WHERE time IS NOT NULL AND {_on(_days(rows))} GROUP BY day, spelling, import_id""")
    kinds = {"day": pa.date32(), "name": pa.string(), "import_id": pa.int32()}
    kinds |= {"first": pa.timestamp("us"), "last": pa.timestamp("us"), "customers": pa.list_(pa.string())}
    kinds |= {"for_anyone": pa.bool_(), "vague": pa.bool_()}
    return found.rename_columns(list(kinds)).cast(pa.schema(kinds))


def _namesakes(names: list[str], days: set[date | None]) -> str:
    """Versions of a request are less than a day apart, and one without a time agrees with any."""
    named = f"id IN {literal(sorted(set(names)))}"
    if None in days:
        return named
    inner = [day for day in days if day and date.min < day < date.max]
    return f"({_on([*days, *(day + timedelta(step) for day in inner for step in (-1, 1))])} AND {named})"


def _on(days: Iterable[date | None]) -> str:
    return f"day IN ({', '.join([UNDATED, *(literal(day) for day in sorted(filter(None, set(days))))])})"


def _days(rows: pa.Table) -> set[date | None]:
    return {time and time.date() for time in _values(rows, "time")}


def _values(rows: pa.Table, column: str) -> list[Any]:
    return list(rows[column].to_pylist()) if column in rows.column_names else [None] * len(rows)
