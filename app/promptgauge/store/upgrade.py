"""Giving keys to the rows that versions 1 and 2 stored, in any store. No row is merged with another, or dropped.

Those versions kept a row's other versions in `replaced`, and marked the rows of a sheet of totals in `totals_steps`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

import pyarrow as pa

from promptgauge.core.identity import KEY_COLUMNS, call_key, fullness, is_unique, shared_id_key, total_keys
from promptgauge.core.schema import Row
from promptgauge.store.merging import REMOVE, REPLACE
from promptgauge.store.protocol import Change, Store
from promptgauge.store.tables import joined, to_arrow, to_rows, with_column

Reader = Callable[[str, str], Iterator[pa.Table]]  # gives the rows of an old table that meet a condition

_IS_TOTAL = "(time IS NOT NULL AND (coalesce(requests, 0) <> 1 OR stored_at IN (SELECT stored_at FROM totals_steps)))"


def upgrade(store: Store, old_usage: str, read: Reader) -> None:
    """Fill `usage` and `row_sources` from the old rows. If it is stopped, doing it again gives the same."""
    shared = {row["id"] for row in store.query(f"SELECT id FROM {old_usage} GROUP BY id HAVING count(*) > 1")}
    shared = set(filter(is_unique, shared))
    for rows in read(old_usage, f"coalesce(row_key, '') = '' AND NOT {_IS_TOTAL}"):
        keys = [shared_id_key(row) if row["id"] in shared else call_key(row) for row in to_rows(rows, KEY_COLUMNS)]
        store.write(Change("usage", rows, with_column(rows, "row_key", keys)))
    for rows in read("replaced", f"NOT {_IS_TOTAL}"):
        _keep_versions_of_calls(store, rows)
    if parts := list(read(old_usage, _IS_TOTAL)):
        old = joined(parts)
        totals = with_column(old, "row_key", total_keys(to_rows(old, KEY_COLUMNS)))
        store.write(Change("usage", old, totals))
        replaced = [row for rows in read("replaced", _IS_TOTAL) for row in rows.to_pylist()]
        _keep_versions_of_totals(store, totals.to_pylist() if replaced else [], replaced)


def _keep_versions_of_calls(store: Store, replaced: pa.Table) -> None:
    """Give each version to the row that has its id and is most like it."""
    stored = store.read("usage", "id is_among($ids)", {"ids": replaced["id"].unique()})
    by_id = defaultdict(list)
    for place, row in enumerate(to_rows(stored, ("row_key", *KEY_COLUMNS))):
        by_id[row["id"]].append(row | {"place": place})
    versions = to_rows(replaced, KEY_COLUMNS)
    owners = [min(by_id[version["id"]], key=partial(_distance, version), default={}) for version in versions]
    kept = with_column(replaced, "row_key", [owner.get("row_key") for owner in owners]).filter(list(map(bool, owners)))
    if kept:
        rows = joined([kept, stored.take(sorted({owner["place"] for owner in owners if owner}))])
        store.write(Change("row_sources", new=rows.append_column("last_import", rows["import_id"])))


def _distance(version: Row, row: Row) -> tuple[bool, float, str]:
    apart = (version["time"] or datetime.min) - (row["time"] or datetime.min)
    is_unlike = any(version[name] != row[name] for name in ("customer", "run", "input_tokens"))
    return is_unlike, abs(apart.total_seconds()), row["row_key"]


def _keep_versions_of_totals(store: Store, totals: list[Row], replaced: list[Row]) -> None:
    """Mark what took each total's place, so that undoing that brings the total back."""
    current = {total["row_key"]: total for total in totals}
    latest: dict[tuple[datetime, str], int] = defaultdict(int)
    for total in totals:
        latest[_period(total)] = max(latest[_period(total)], total["import_id"] or 0)
    files = defaultdict(list)
    for version in replaced:
        files[version["stored_at"]].append(version)
    for file in files.values():
        for version, key in zip(file, total_keys(file), strict=True):
            version["row_key"] = key
    versions, marks = [], {}
    for version in replaced:
        key, by = version["row_key"], latest[_period(version)]
        mark: Row = {name: version[name] for name in ("id", "row_key", "time")} | {"import_id": by, "action": REMOVE}
        mark = current[key] | {"action": REPLACE} if key in current else mark
        # One that came again after it was replaced, and is the larger, would otherwise win.
        if (version["import_id"] or 0) < (mark["import_id"] or 0) or (
            key in current and fullness(version) <= fullness(mark)
        ):
            versions.append(version)
            marks[key] = mark
    if rows := [version | {"last_import": version["import_id"]} for version in [*versions, *marks.values()]]:
        store.write(Change("row_sources", new=to_arrow(rows, "row_sources")))


def _period(total: Row) -> tuple[datetime, str]:
    return total["time"], (total["model"] or "").lower()
