"""All that importing asks of the database: checking rows against it, storing them, past imports, and undoing one."""

from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from promptgauge.core.errors import InputError
from promptgauge.core.text import well_formed
from promptgauge.core.values import now
from promptgauge.importing.overlap import Overlap
from promptgauge.logs.reading import BadRow
from promptgauge.store import opening as store
from promptgauge.store.clickhouse import scopes
from promptgauge.store.clickhouse.connection import ClickHouse
from promptgauge.store.clickhouse.excerpts import excerpt
from promptgauge.store.duckdb.matching import IS_DERIVED, IS_TOTAL, SAME_PERIOD, Arrival, load_model_ids, match
from promptgauge.store.duckdb.merging import Merged, merge, remove_import
from promptgauge.store.duckdb.tables import append

_NAMESAKES_KEPT = 5
_REPEATS = "FROM matches WHERE request IN (SELECT request FROM matches WHERE stored)"
# Totals and rows without ids cannot be told from other rows of their model, customer and time. Midnight is a whole day.
_DOUBTFUL = f"""
    WITH new AS (
        SELECT rowid AS place, time, lower(customer) AS customer, {IS_DERIVED} OR {IS_TOTAL} AS vague,
            coalesce((SELECT model_id FROM model_ids m WHERE m.model = b.model), lower(model), '') AS name
        FROM arriving b WHERE rowid NOT IN (SELECT place {_REPEATS} AND NOT stored)
            AND NOT EXISTS (FROM (FROM usage WHERE rowid IN (FROM outdated)) a WHERE {SAME_PERIOD})
    )
    SELECT count(DISTINCT place), list(DISTINCT import_id)
    FROM new a JOIN covered b ON time::DATE = day AND a.name = b.name
    WHERE (a.vague OR b.vague) AND (time BETWEEN first AND last OR day IN (time, first))
        AND (customer IS NULL OR for_anyone OR list_contains(customers, customer))
"""
_COVERED = f"""
    SELECT time::DATE AS day, coalesce(model_id, lower(model), '') AS name, import_id,
        min(time) AS first, max(time) AS last, list(DISTINCT lower(customer)) AS customers,
        bool_or(customer IS NULL) AS for_anyone, bool_or({IS_DERIVED} OR {IS_TOTAL}) AS vague
    FROM usage WHERE day IN (SELECT time::DATE FROM arriving) GROUP BY ALL
"""


class PastImport(NamedTuple):
    id: int
    time: datetime
    name: str
    added: int
    updated: int
    bad: int
    finished: bool  # if not, importing the same files again adds the rest

    @property
    def title(self) -> str:
        return self.name if self.finished else f"{self.name} (unfinished)"


class TableReading(NamedTuple):
    """Digests of a table's first records and of how they were read."""

    fingerprint: str
    reading: str
    totals: bool | None  # None before version 2


def past_imports(home: Path) -> list[PastImport]:
    """List the imports, the newest first."""
    with store.connect(home) as opened:
        return [PastImport(**row) for row in store.query(opened, "SELECT * FROM imports ORDER BY id DESC")]


def bad_rows(home: Path, import_id: int) -> list[BadRow]:
    """List the rows that an import left out, with the reasons."""
    with store.connect(home) as opened:
        _require(opened, import_id)
        order = "file, line" if isinstance(opened, ClickHouse) else "rowid"
        query = f"SELECT file, line, reason FROM bad_rows WHERE import_id = {import_id:d} ORDER BY {order}"
        return [BadRow(*row.values()) for row in store.query(opened, query)]


def undo(home: Path, import_id: int) -> int:
    """Remove the rows that only this import holds, and bring back those that it replaced. Gives how many fewer."""
    with store.connect(home) as opened:
        _require(opened, import_id)
        if not isinstance(opened, ClickHouse):
            with store.change(opened):
                _unlist(opened, import_id)
                return remove_import(opened, import_id)
        fewer = 0
        for scope in scopes.of_import(opened, import_id):
            with excerpt(opened, scope) as copy, store.change(copy):
                fewer += remove_import(copy, import_id)
        _unlist(opened, import_id)  # last, so that an undo that was stopped can be run again
        return fewer


def is_empty(home: Path) -> bool:
    """Say whether the log has no rows."""
    with store.connect(home) as opened:
        return not store.query(opened, "SELECT 1 FROM usage LIMIT 1")


def tables_read(home: Path) -> list[tuple[int, TableReading]]:
    """List how each past import read its tables."""
    with store.connect(home) as opened:
        found = store.query(opened, "SELECT * FROM import_tables ORDER BY import_id")
    return [(row.pop("import_id"), TableReading(**row)) for row in found]


def overlap_with_log(home: Path, arrival: Arrival) -> Overlap:
    """Work out what storing these rows would do, and change nothing."""

    def check(opened: store.Store) -> Overlap:
        with _editing_for(opened, arrival) as connection:
            return compare(opened, connection)

    def compare(opened: store.Store, connection: store.Connection) -> Overlap:
        match(connection, arrival, _next_id(connection))
        [(repeated, unchanged, replaced, sources)] = connection.execute(f"""
            SELECT (SELECT count(*) FROM stale) + (SELECT count(*) {_REPEATS} AND NOT stored),
                (SELECT count(*) FROM stale) + (SELECT count(*) FROM matches WHERE NOT stored AND settled),
                (SELECT count(*) FROM outdated),
                (SELECT list(DISTINCT import_id) FROM usage WHERE rowid IN (
                    FROM outdated UNION ALL SELECT place FROM matches WHERE stored AND request IN (
                        SELECT request FROM matches WHERE NOT stored
                    )
                ))
        """).fetchall()
        changes, doubtful, others = len(arrival.rows) - unchanged, 0, None
        if changes:
            load_model_ids(connection, "arriving")
            if isinstance(opened, ClickHouse):  # whose excerpt lacks most rows of these days
                connection.register("covered", scopes.coverage(opened, arrival.rows))
            else:
                connection.execute(f"CREATE OR REPLACE TEMP TABLE covered AS {_COVERED}")
            [(doubtful, others)] = connection.execute(_DOUBTFUL).fetchall()
        return Overlap(changes, repeated, replaced, doubtful, frozenset([*(sources or []), *(others or [])]))

    return store.in_little_memory(home, arrival.rows.nbytes, check)


def store_rows(home: Path, arrival: Arrival, import_id: int | None, name: str) -> tuple[int, Merged]:
    """Store a step of an import, as `add_step` does."""
    return store.in_little_memory(home, arrival.rows.nbytes, lambda opened: add_step(opened, arrival, import_id, name))


def add_step(opened: store.Store, arrival: Arrival, import_id: int | None, name: str) -> tuple[int, Merged]:
    """Store a step of an import, which is listed along with it so that even a killed one can be undone.

    The first step passes no `import_id`, and is given one.
    """
    with _editing_for(opened, arrival) as connection, store.change(connection):
        number = import_id or _next_id(connection)
        if import_id is None:
            connection.execute(f"UPDATE about SET last_import = {number}")
            append(connection, "imports", [(number, now(), well_formed(name), 0, 0, 0, False)])
        _require(connection, number)  # it may have been undone meanwhile
        merged = merge(connection, arrival, number)
        connection.execute(
            f"UPDATE imports SET added = added + {merged.new}, updated = updated + {merged.updated} WHERE id = {number}"
        )
    return number, merged


def finish(home: Path, import_id: int, bad: int, kept: list[BadRow], tables: list[TableReading]) -> int:
    """Mark an import as finished, with its bad rows and tables. Gives how many of its rows have no price."""
    with store.connect(home) as opened:
        mark_finished(opened, import_id, bad, kept, tables)
        # A growing file that is imported every hour would otherwise leave a copy of its rows each time.
        namesakes = f"SELECT id FROM imports WHERE name IN (SELECT name FROM imports WHERE id = {import_id:d})"
        older = f"import_id IN ({namesakes} ORDER BY id DESC OFFSET {_NAMESAKES_KEPT})"
        store.remove(opened, "replaced", f"{older} AND id IN (SELECT id FROM replaced WHERE import_id = {import_id:d})")
        unpriced = "cost_usd IS NULL AND coalesce(input_tokens, output_tokens) IS NOT NULL"
        query = f"SELECT count(*) AS n FROM usage WHERE import_id = {import_id:d} AND {unpriced}"
        return int(store.query(opened, query)[0]["n"])


def mark_finished(
    opened: store.Store, import_id: int, bad: int, kept: list[BadRow], tables: list[TableReading]
) -> None:
    """Do the bookkeeping of `finish` in a store that is open."""
    with store.editing(opened, lambda: {"imports": "true"}) as connection, store.change(connection):
        connection.execute(f"UPDATE imports SET bad = {bad}, finished = true WHERE id = {import_id:d}")
        append(connection, "bad_rows", [(import_id, well_formed(file), at, well_formed(why)) for file, at, why in kept])
        append(connection, "import_tables", [(import_id, *table) for table in tables])


def _editing_for(opened: store.Store, arrival: Arrival) -> AbstractContextManager[store.Connection]:
    return store.editing(opened, lambda: {**scopes.of_arrival(arrival), "imports": "true"})


def _next_id(connection: store.Connection) -> int:
    return int(connection.execute("SELECT last_import + 1 FROM about").fetchall()[0][0])


def _require(opened: store.Store, import_id: int) -> None:
    if {"id": import_id} not in store.query(opened, "SELECT id FROM imports"):
        raise InputError(f"There is no import {import_id}. `promptgauge usage imports` lists them.")


def _unlist(opened: store.Store, import_id: int) -> None:
    for table in ("bad_rows", "import_tables"):
        store.remove(opened, table, f"import_id = {import_id:d}")
    store.remove(opened, "imports", f"id = {import_id:d}")
