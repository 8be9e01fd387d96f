"""The tables in ClickHouse. Each is a view, named as in DuckDB, of the current rows of a table NAME_versions.

Nothing is updated in place. A row is replaced by a later one that agrees with it, and removed by a copy marked
`is_deleted`. So two writers that store the same request at the same moment still leave one row.
"""

from collections.abc import Iterator

from promptgauge.core.schema import LABELS_TYPE
from promptgauge.store.tables import TABLES, Table

STORED = {**TABLES, "about": Table("name", {"name": "VARCHAR", "value": "VARCHAR"})}
UNDATED = "toDate32('1900-01-01')"  # the `day` of a row that has no time
ORDER = "(day, id, variant, row_key)"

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
# What a row must agree on to replace another; in the other tables, everything. Deleting goes by time and customer.
_VARIANTS = {
    "usage": "time, model, customer, input_tokens, run, labels",
    **{name: STORED[name].key for name in ("imports", "inbox_files", "about")},
}
# By the server's clock, so that the writers' need not agree. Within one insert, a row wins over its removal.
_VERSION = "2 * toUnixTimestamp64Micro(now64(6)) + 1 - is_deleted"


def definitions(database: str, *, is_replicated: bool) -> Iterator[str]:
    """Give the statements that make the tables. A Replicated database passes them on to all of its replicas."""
    engine = f"{'Replicated' if is_replicated else ''}ReplacingMergeTree(version, is_deleted)"
    for name, table in STORED.items():
        names = ", ".join(table.columns)
        columns = [f"{column} {_type(column, kind)}" for column, kind in table.columns.items()]
        columns += [
            "is_deleted UInt8 DEFAULT 0",
            f"version UInt64 DEFAULT {_VERSION} CODEC(ZSTD)",
            f"variant UInt64 MATERIALIZED sipHash64(toString(tuple({_VARIANTS.get(name, names)})))",
        ]
        layout = "ORDER BY variant"
        if table.key == "row_key":
            columns += [f"day Date32 MATERIALIZED ifNull(toDate32(time), {UNDATED})", "INDEX by_time time TYPE minmax"]
            layout = f"PARTITION BY toYYYYMM(day) PRIMARY KEY (day, id) ORDER BY {ORDER}"
        yield f"CREATE TABLE IF NOT EXISTS {name}_versions ({', '.join(columns)}) ENGINE = {engine} {layout}"
        yield f"""
            CREATE OR REPLACE VIEW {name} AS SELECT {names} FROM `{database}`.{name}_versions FINAL
            SETTINGS do_not_merge_across_partitions_select_final = 1"""


def _type(column: str, kind: str) -> str:
    if kind != "VARCHAR":
        return _TYPES[kind]
    if column in ("id", "row_key"):
        return "String"
    return _TYPES[kind] if column in _MANY_VALUES else f"LowCardinality({_TYPES[kind]})"
