"""Work on a whole log: copying it to ClickHouse, deleting from it, and pricing it again."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from promptgauge.core.errors import InputError
from promptgauge.importing import history
from promptgauge.store import opening as store
from promptgauge.store.clickhouse import upkeep
from promptgauge.store.clickhouse.address import StoreAddress
from promptgauge.store.clickhouse.connection import ROWS_AT_ONCE, ClickHouse, connected
from promptgauge.store.duckdb import database
from promptgauge.store.duckdb.matching import Arrival
from promptgauge.store.filters import Filters, conditions, where

_WITH_REQUESTS = ("replaced", "usage")
_COLUMNS = "* EXCLUDE (import_id)"
_CAME_AS_TOTALS = "stored_at IN (SELECT stored_at FROM totals_steps)"


class Copied(NamedTuple):
    rows: int  # in the file
    added: int
    import_id: int | None  # None if the file has no rows


def copy(home: Path, target: StoreAddress, progress: Callable[[float], None] = lambda share: None) -> Copied:
    """Copy the DuckDB file's rows to ClickHouse, as one import there. A later copy adds to that import."""
    path = store.database_path(home)
    with connected(target) as clickhouse, store.connect_file(home) as file:
        [(size,)] = file.execute("SELECT count(*) FROM usage").fetchall()
        name = f"Copy of {path}"
        earlier = store.query(clickhouse, "SELECT id FROM imports WHERE name = $name", {"name": name})
        import_id = earlier[0]["id"] if earlier else None
        done = added = 0
        for arrival in _arrivals(file):
            import_id, merged = history.add_step(clickhouse, arrival, import_id, name)
            done, added = done + len(arrival.rows), added + merged.new
            progress(done / size)
        if import_id:
            history.mark_finished(clickhouse, import_id, 0, [], [])
    return Copied(size, added, import_id)


def count_to_delete(home: Path, filters: Filters) -> int:
    """Count the rows that `delete` would remove."""
    _check_narrowed(filters)
    with store.connect(home) as opened:
        return _count(opened, filters)


def delete(home: Path, filters: Filters) -> int:
    """Delete a period's or a customer's rows for good, with the earlier versions of them. Gives how many."""
    _check_narrowed(filters)
    return _delete_from_file(home, filters) if store.address(home) is None else _delete_from_clickhouse(home, filters)


def reprice(home: Path, filters: Filters) -> None:
    """Price the rows with this machine's prices. The DuckDB file does that whenever it is opened."""
    conditions(filters)
    with store.connect(home) as opened:
        if isinstance(opened, ClickHouse):
            upkeep.reprice(opened, opened.dialect.spell(*where(filters))[0])


def _arrivals(file: store.Connection) -> Iterator[Arrival]:
    """Totals go as they came, a file at a time, so that they replace the outdated ones of an earlier copy."""
    [(end,)] = file.execute("SELECT coalesce(max(rowid) + 1, 0) FROM usage").fetchall()
    for start in range(0, end, ROWS_AT_ONCE):
        stretch = f"rowid >= {start} AND rowid < {start + ROWS_AT_ONCE} AND NOT {_CAME_AS_TOTALS}"
        rows = file.sql(f"SELECT {_COLUMNS} FROM usage WHERE {stretch}").to_arrow_table()
        if len(rows):
            yield Arrival(rows)
    for (step,) in file.execute(f"SELECT DISTINCT stored_at FROM usage WHERE {_CAME_AS_TOTALS} ORDER BY 1").fetchall():
        yield Arrival(file.sql(f"SELECT {_COLUMNS} FROM usage WHERE stored_at = '{step}'").to_arrow_table(), "totals")


def _delete_from_file(home: Path, filters: Filters) -> int:
    with store.locked(home) as path:
        with database.opened(path) as file, store.change(file):
            count = _count(file, filters)
            condition, parameters = store.dialect(file).spell(*where(filters))
            for table in _WITH_REQUESTS:
                file.execute(f"DELETE FROM {table} WHERE {condition}", parameters)
        database.rewrite(path)
    return count


def _delete_from_clickhouse(home: Path, filters: Filters) -> int:
    """Both filters go by columns that are in a row's key, so all its versions go together."""
    with store.connect(home) as clickhouse:
        assert isinstance(clickhouse, ClickHouse)
        count = _count(clickhouse, filters)
        condition, _ = clickhouse.dialect.spell(*where(filters))
        for table in _WITH_REQUESTS:
            clickhouse.run(f"ALTER TABLE {table}_versions DELETE WHERE {condition}")
        clickhouse.note()
    return count


def _check_narrowed(filters: Filters) -> None:
    if filters.keys() - {"since", "until", "customer"} or not conditions(filters)[0]:
        raise InputError("Say what to delete: a period with --since and --until, a customer with --customer, or both.")


def _count(opened: store.Store, filters: Filters) -> int:
    kept, values = where(filters)
    return int(store.query(opened, f"SELECT count(*) AS n FROM usage WHERE {kept}", values)[0]["n"])
