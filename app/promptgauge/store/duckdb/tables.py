"""Rows from Python on their way into DuckDB, which takes them quickly only as Arrow."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from promptgauge.core.schema import LABELS_TYPE, TYPES, Row

_ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "BIGINT": pa.int64(),
    "INTEGER": pa.int32(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("us"),
    LABELS_TYPE: pa.map_(pa.string(), pa.string()),
}


def to_arrow(rows: Sequence[Row]) -> pa.Table:
    present = set().union(*rows)
    return pa.Table.from_pylist(rows, arrow_schema({name: TYPES[name] for name in TYPES if name in present}))


def arrow_schema(columns: Mapping[str, str]) -> pa.Schema:
    """Give the schema of columns that have DuckDB's types."""
    return pa.schema([(name, _ARROW_TYPES[kind]) for name, kind in columns.items()])


def append(connection: duckdb.DuckDBPyConnection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        columns = {str(place): column for place, column in enumerate(zip(*rows, strict=True))}
        connection.from_arrow(pa.table(columns)).insert_into(table)
