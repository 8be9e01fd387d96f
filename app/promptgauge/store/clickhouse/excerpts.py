"""Changing ClickHouse by DuckDB's rules.

The stored rows that a change could touch are copied into a DuckDB in memory. The same code as for the file then
matches, merges and prices them there, and the difference is written back.
"""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.store.clickhouse.connection import ClickHouse
from promptgauge.store.clickhouse.tables import TABLES
from promptgauge.store.duckdb import database
from promptgauge.store.duckdb.database import Connection

Scope = Mapping[str, str]  # for each table that is needed, the condition on its rows


@contextmanager
def excerpt(clickhouse: ClickHouse, scope: Scope) -> Iterator[Connection]:
    """Give a database that holds the rows in scope. Unless the block fails, what it changed is stored."""
    last_import = clickhouse.last_import() if "imports" in scope else 0
    with holding(clickhouse, {table: clickhouse.read(table, scope[table]) for table in scope}, last_import) as copy:
        yield copy


@contextmanager
def holding(clickhouse: ClickHouse, stored: Mapping[str, pa.Table], last_import: int = 0) -> Iterator[Connection]:
    """Give an excerpt of rows that have been read already."""
    with database.in_memory() as copy:
        copy.execute(f"UPDATE about SET last_import = {last_import:d}, revision = ''")
        before = {table: rows for table, rows in stored.items() if len(rows)}
        for table, rows in before.items():
            copy.register("stored", rows)
            columns = _with_labels(table, "if(cardinality(labels) = 0, NULL, labels)")
            copy.execute(
                f"INSERT INTO {table} SELECT {columns} FROM stored; CREATE TABLE {table}_before AS FROM {table}"
            )
        yield copy
        [(number, revision)] = copy.execute("SELECT last_import, revision FROM about").fetchall()
        if number != last_import:
            clickhouse.claim_import(number)
            listed = f"SELECT * REPLACE (0 AS added, 0 AS updated) FROM imports WHERE id = {number}"
            clickhouse.write("imports", copy.sql(listed).to_arrow_table())
        if revision:
            _write_back(clickhouse, copy, before.keys())


def _write_back(clickhouse: ClickHouse, copy: Connection, had_rows: Container[str]) -> None:
    """There is no transaction, so the order is one in which a failure between two inserts loses nothing."""
    changes = {table: _changes(copy, table, had_rows=table in had_rows) for table in TABLES.keys() - {"about"}}
    is_removal = pc.field("is_deleted") == 1
    steps = [
        ("totals_steps", changes["totals_steps"]),
        ("replaced", changes["replaced"].filter(~is_removal)),
        ("usage", changes["usage"]),
        ("replaced", changes["replaced"].filter(is_removal)),
        *((table, changes[table]) for table in ("bad_rows", "import_tables", "imports")),
    ]
    for table, rows in steps:
        clickhouse.write(table, rows)
    clickhouse.note()


def _changes(copy: Connection, table: str, *, had_rows: bool) -> pa.Table:
    """Give the rows that were added to a table, and those that were removed, told apart by `is_deleted`."""
    query = f"SELECT *, 0 AS is_deleted FROM {table}"
    if had_rows:
        query = f"""SELECT *, 0 AS is_deleted FROM (FROM {table} EXCEPT FROM {table}_before)
            UNION ALL SELECT *, 1 FROM (FROM {table}_before EXCEPT FROM {table})"""
    return copy.sql(f"SELECT {_with_labels(table, 'coalesce(labels, MAP {})')} FROM ({query})").to_arrow_table()


def _with_labels(table: str, labels: str) -> str:
    """Where DuckDB has NULL for no labels, ClickHouse has an empty map."""
    return f"* REPLACE ({labels} AS labels)" if "labels" in TABLES[table].columns else "*"
