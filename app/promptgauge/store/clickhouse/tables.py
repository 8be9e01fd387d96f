"""The tables in ClickHouse. Each is a view, named as in DuckDB, of the current rows of a table NAME_versions.

Nothing is updated in place. A row is replaced by a later one with its key, and removed by a copy marked `is_deleted`.
So two writers that store the same request at the same moment still leave one row.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from promptgauge.core.schema import LABELS_TYPE, TYPES

UNDATED = "toDate32('1900-01-01')"  # the `day` of a row that has no time

_TYPES = {
    "VARCHAR": "Nullable(String)",
    "BIGINT": "Nullable(Int64)",
    "INTEGER": "Nullable(Int32)",
    "DOUBLE": "Nullable(Float64)",
    "BOOLEAN": "Nullable(Bool)",
    "TIMESTAMP": "Nullable(DateTime64(6, 'UTC'))",
    LABELS_TYPE: "Map(String, String)",  # which cannot be NULL, so a row without labels has an empty one
}
_MANY_VALUES = ("customer", "document", "run", "iterations")
# By the server's clock, so that the writers' need not agree. Within one insert, a row wins over its removal.
_VERSION = "2 * toUnixTimestamp64Micro(now64(6)) + 1 - is_deleted"


class StoredTable(NamedTuple):
    columns: Mapping[str, str]  # with DuckDB's types
    key: tuple[str, ...] = ()  # the columns that tell rows apart; by default, all

    @property
    def names(self) -> str:
        return ", ".join(self.columns)


TABLES = {
    # An id may come round again, and is then another request if one of these differs.
    "usage": StoredTable(TYPES, ("time", "model", "customer", "input_tokens", "run", "labels")),
    "replaced": StoredTable(TYPES),
    "imports": StoredTable(
        {"id": "INTEGER", "time": "TIMESTAMP", "name": "VARCHAR"}
        | {"added": "BIGINT", "updated": "BIGINT", "bad": "BIGINT", "finished": "BOOLEAN"},
        ("id",),
    ),
    "import_tables": StoredTable(
        {"import_id": "INTEGER", "fingerprint": "VARCHAR", "reading": "VARCHAR", "totals": "BOOLEAN"}
    ),
    "totals_steps": StoredTable({"stored_at": "TIMESTAMP"}),
    "bad_rows": StoredTable({"import_id": "INTEGER", "file": "VARCHAR", "line": "BIGINT", "reason": "VARCHAR"}),
    "about": StoredTable({"name": "VARCHAR", "value": "VARCHAR"}, ("name",)),
}


def definitions(database: str, *, is_replicated: bool) -> Iterator[str]:
    """Give the statements that make the tables. A Replicated database passes them on to all of its replicas."""
    engine = f"{'Replicated' if is_replicated else ''}ReplacingMergeTree(version, is_deleted)"
    for name, table in TABLES.items():
        columns = [f"{column} {_type(column, kind)}" for column, kind in table.columns.items()]
        columns += [
            "is_deleted UInt8 DEFAULT 0",
            f"version UInt64 DEFAULT {_VERSION} CODEC(ZSTD)",
            f"variant UInt64 MATERIALIZED sipHash64(toString(tuple({', '.join(table.key or table.columns)})))",
        ]
        layout = "ORDER BY variant"
        if table.columns is TYPES:
            columns += [f"day Date32 MATERIALIZED ifNull(toDate32(time), {UNDATED})", "INDEX by_time time TYPE minmax"]
            layout = "PARTITION BY toYYYYMM(day) PRIMARY KEY (day, id) ORDER BY (day, id, variant)"
        yield f"CREATE TABLE IF NOT EXISTS {name}_versions ({', '.join(columns)}) ENGINE = {engine} {layout}"
        yield f"""
            CREATE VIEW IF NOT EXISTS {name} AS SELECT {table.names} FROM `{database}`.{name}_versions FINAL
            SETTINGS do_not_merge_across_partitions_select_final = 1"""


def _type(column: str, kind: str) -> str:
    if kind != "VARCHAR":
        return _TYPES[kind]
    if column == "id":
        return "String"
    return _TYPES[kind] if column in _MANY_VALUES else f"LowCardinality({_TYPES[kind]})"
