"""The log as month-partitioned Parquet, for Spark, Trino or a warehouse."""

import json
from collections.abc import Iterable
from pathlib import Path

import duckdb
import pyarrow as pa

from promptgauge.core.errors import InputError
from promptgauge.core.schema import COLUMNS, TYPES, VERSION
from promptgauge.store import opening as store
from promptgauge.store.clickhouse.connection import ClickHouse
from promptgauge.store.duckdb.tables import arrow_schema
from promptgauge.store.filters import Filters, where

# Marked as UTC in the file, or a reader would take the times as local.
_COLUMNS = ", ".join(
    f"{column.name} AT TIME ZONE 'UTC' AS {column.name}" if column.type == "TIMESTAMP" else column.name
    for column in COLUMNS
)


def export(home: Path, folder: Path, filters: Filters) -> list[Path]:
    """Replace the file of each month that has rows, and touch nothing else in the folder."""
    folder = folder.expanduser().absolute()
    schema = {"version": VERSION, "columns": [column._asdict() for column in COLUMNS]}
    where(filters)
    with store.connect(home) as opened:
        try:  # in here, or the store would take the failure for its own
            if files := _write_months(opened, filters, folder):
                (folder / "_schema.json").write_text(json.dumps(schema, indent=2), encoding="utf-8")
        except (OSError, duckdb.IOException) as error:
            raise InputError(f"The export to {folder} failed: {error}. Choose a folder that can be written.") from None
    return files


def _write_months(opened: store.Store, filters: Filters, folder: Path) -> list[Path]:
    files = []
    month_of = "month_of(time)"
    kept, values = where(filters)
    for row in store.query(opened, f"SELECT DISTINCT {month_of} AS month FROM usage WHERE {kept} ORDER BY 1", values):
        file = folder / f"month={str(row['month'])[:7] if row['month'] else 'undated'}" / "usage.parquet"
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name("_draft")  # readers of partitioned folders skip names that start with an underscore
        within = f"{month_of} = $month" if row["month"] else "time IS NULL"
        condition, used = store.dialect(opened).spell(f"{kept} AND {within}", values | row)
        if isinstance(opened, ClickHouse):
            _write_stretches(opened.stretches(condition), draft)
        else:
            rows = opened.sql(f"SELECT {_COLUMNS} FROM (FROM usage WHERE {condition})", params=used)
            rows.write_parquet(str(draft), compression="zstd")
        files.append(draft.replace(file))
    return files


def _write_stretches(stretches: Iterable[pa.Table], file: Path) -> None:
    from pyarrow import parquet

    in_utc = pa.timestamp("us", "UTC")
    schema = pa.schema([it.with_type(in_utc) if TYPES[it.name] == "TIMESTAMP" else it for it in arrow_schema(TYPES)])
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for rows in stretches:
            writer.write_table(rows.cast(schema))
