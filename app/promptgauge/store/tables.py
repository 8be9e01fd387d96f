"""The tables that every store has, and their rows as Arrow, in which they travel."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.core.schema import LABELS_TYPE, TYPES, Row

Connection = duckdb.DuckDBPyConnection

DUCKDB_SETTINGS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
ROWS_AT_ONCE = 122_880  # a whole row group of DuckDB's, which it then writes only once

_ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "BIGINT": pa.int64(),
    "INTEGER": pa.int32(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("us"),
    LABELS_TYPE: pa.map_(pa.string(), pa.string()),
}


class Table(NamedTuple):
    key: str  # the column by which its rows are replaced
    columns: Mapping[str, str]  # with DuckDB's types

    @property
    def definition(self) -> str:
        return ", ".join(f"{name} {kind}" for name, kind in self.columns.items())

    def schema(self, names: Iterable[str] | None = None) -> pa.Schema:
        return pa.schema([(name, _ARROW_TYPES[self.columns[name]]) for name in names or self.columns])


TABLES = {
    "usage": Table("row_key", TYPES),
    "row_sources": Table("row_key", {**TYPES, "last_import": "INTEGER", "action": "VARCHAR"}),  # see merging.py
    "imports": Table(
        "id",
        {"id": "INTEGER", "time": "TIMESTAMP", "name": "VARCHAR"}
        | {"added": "BIGINT", "updated": "BIGINT", "bad": "BIGINT", "finished": "BOOLEAN"},
    ),
    "import_tables": Table(
        "import_id", {"import_id": "INTEGER", "fingerprint": "VARCHAR", "reading": "VARCHAR", "totals": "BOOLEAN"}
    ),
    "bad_rows": Table("import_id", {"import_id": "INTEGER", "file": "VARCHAR", "line": "BIGINT", "reason": "VARCHAR"}),
    "inbox_files": Table("name", {"name": "VARCHAR", "position": "BIGINT", "unreadable": "BIGINT"}),
}


def to_arrow(rows: Sequence[Row], table: str = "usage") -> pa.Table:
    """Give rows as Arrow, with the table's columns that any of them has."""
    present = set().union(*rows)
    return pa.Table.from_pylist(rows, TABLES[table].schema(filter(present.__contains__, TABLES[table].columns)))


def column(rows: pa.Table, name: str) -> pa.ChunkedArray:
    """Give a column of `usage`, which is all NULL where the rows lack it."""
    return (
        rows[name] if name in rows.column_names else pa.chunked_array([pa.nulls(len(rows), _ARROW_TYPES[TYPES[name]])])
    )


def selected(rows: pa.Table, names: Iterable[str]) -> pa.Table:
    """Give these columns of `usage`, with NULL in those that the rows lack."""
    return pa.table({name: column(rows, name) for name in names})


def without_keys(rows: pa.Table, keys: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Leave out the rows that have one of these keys."""
    return rows.filter(pc.invert(pc.is_in(rows["row_key"], keys))) if len(keys) else rows


def to_rows(rows: pa.Table, names: Iterable[str]) -> list[Row]:
    """Give these columns of `usage` as Python's values."""
    found: list[Row] = selected(rows, names).to_pylist()
    return found


def with_column(rows: pa.Table, name: str, values: Any) -> pa.Table:
    """Give the rows with a column of `row_sources` set, to a list or to one value."""
    kind = _ARROW_TYPES[TABLES["row_sources"].columns[name]]
    filled = pa.array(values, kind) if isinstance(values, list) else pa.repeat(pa.scalar(values, kind), len(rows))
    return rows.select([other for other in rows.column_names if other != name]).append_column(name, filled)


def joined(parts: Iterable[pa.Table]) -> pa.Table:
    """Join rows that may have different columns."""
    return pa.concat_tables(parts, promote_options="default")


def append(connection: Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    """Add rows from Python to a table of DuckDB's, which takes them quickly only as Arrow."""
    if rows:
        columns = {str(place): values for place, values in enumerate(zip(*rows, strict=True))}
        connection.from_arrow(pa.table(columns)).insert_into(table)


@contextmanager
def scratch() -> Iterator[Connection]:
    """Open an empty DuckDB in memory, to work on rows from any store."""
    with duckdb.connect(config={**DUCKDB_SETTINGS, "temp_directory": "", "threads": 1}) as connection:
        connection.execute("SET enable_progress_bar = false")
        yield connection
