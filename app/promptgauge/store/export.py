"""The log as month-partitioned Parquet, for Spark, Trino or a warehouse. An export adds to what its folder holds."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.schema import COLUMNS, TYPES, VERSION
from promptgauge.store.filters import Filters, where
from promptgauge.store.opening import open_store
from promptgauge.store.tables import ROWS_AT_ONCE, TABLES, Connection, scratch

_FILE = "usage.parquet"
# Readers of partitioned folders skip names that start with an underscore.
_NEW, _MERGED = "_draft", "_merged"
# Marked as UTC in the file, or a reader would take the times as local.
_SCHEMA = pa.schema(
    [
        it.with_type(pa.timestamp("us", "UTC")) if TYPES[it.name] == "TIMESTAMP" else it
        for it in TABLES["usage"].schema()
    ]
)
_AGREE = " AND ".join(
    f"coalesce(a.{name} = b.{name}, true)" for name in ("model", "feature", "customer", "run", "labels")
)
# The rows of a file that the export does not bring again. Those that versions 1 and 2 wrote have no keys.
_KEPT = f"""
    FROM old a ANTI JOIN new b ON a.row_key = b.row_key WHERE a.row_key IS NOT NULL
    UNION ALL FROM old a WHERE a.row_key IS NULL AND NOT EXISTS (
        FROM new b WHERE a.time IS NOT DISTINCT FROM b.time AND {_AGREE}
            AND if(a.requests = 1 OR a.time IS NULL, a.id, '') = if(b.requests = 1 OR b.time IS NULL, b.id, '')
    )
"""


def export(home: Path, folder: Path, filters: Filters) -> list[Path]:
    """Write the chosen rows into the files of their months, which keep the other rows that they have."""
    folder, condition = folder.expanduser().absolute(), where(filters)
    schema = {"version": VERSION, "columns": [column._asdict() for column in COLUMNS]}
    with open_store(home) as store, ExitStack() as drafts:
        try:  # in here, or the store would take the failure for its own
            if months := _write_drafts(folder, store.stretches("usage", *condition), drafts):
                _put_in_place(folder, months, drafts)
                paths.write_file(folder / "_schema.json", json.dumps(schema, indent=2).encode())
        except (OSError, pa.ArrowException, duckdb.IOException, duckdb.InvalidInputException) as error:
            raise InputError(f"The export to {folder} failed: {error}. Choose a folder that can be written.") from None
    return [month / _FILE for month in months]


def _write_drafts(folder: Path, stretches: Iterable[pa.Table], drafts: ExitStack) -> list[Path]:
    writers = {}
    with ExitStack() as writing:
        for rows in stretches:
            months = pc.strftime(rows["time"], "%Y-%m").fill_null("undated")
            for name in months.unique().to_pylist():
                if (month := folder / f"month={name}") not in writers:
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                    month.mkdir(0o700, exist_ok=True)
                    paths.restrict(month)
                    writers[month] = _writer(month / _NEW, writing, drafts)
                writers[month].write_table(rows.filter(pc.equal(months, name)).cast(_SCHEMA))
    return sorted(writers)


def _put_in_place(folder: Path, months: list[Path], drafts: ExitStack) -> None:
    """Join each draft to what its file keeps. A row that has moved to another month leaves its old one, last."""
    from pyarrow import dataset

    others = sorted({file.parent for file in folder.glob(f"month=*/{_FILE}")} - set(months))
    ready = {month: month / _NEW for month in months}
    with scratch() as work:
        work.register("new", new := dataset.dataset([str(draft) for draft in ready.values()]))
        lost = -new.count_rows()
        for month in [month for month in months + others if (month / _FILE).exists()]:
            old = dataset.dataset(str(month / _FILE))
            if not {"id"} <= set(old.schema.names) <= TYPES.keys():
                raise InputError(f"{month / _FILE} has other columns than an export's. Choose another folder.")
            paths.restrict(month / _FILE)
            work.register("old", dataset.dataset(str(month / _FILE), _SCHEMA))
            [(kept,)] = work.execute(f"SELECT count(*) FROM ({_KEPT})").fetchall()
            lost += old.count_rows() - kept
            if kept if month in months else kept < old.count_rows():
                ready[month] = _merge(work, month, drafts, with_new=month in months)
    if lost > 0:
        raise InputError(f"The export would leave {folder} with fewer rows than it has. Choose another folder.")
    for month, draft in ready.items():
        draft.replace(month / _FILE)


def _merge(work: Connection, month: Path, drafts: ExitStack, *, with_new: bool) -> Path:
    from pyarrow import dataset

    with ExitStack() as writing:
        writer = _writer(month / _MERGED, writing, drafts)
        for rows in work.sql(_KEPT).to_arrow_reader(ROWS_AT_ONCE):
            writer.write_batch(rows.cast(_SCHEMA))
        for rows in dataset.dataset(str(month / _NEW)).to_batches() if with_new else ():
            writer.write_batch(rows.cast(_SCHEMA))
    return month / _MERGED


def _writer(draft: Path, writing: ExitStack, drafts: ExitStack) -> "pa.parquet.ParquetWriter":
    from pyarrow import parquet

    file = writing.enter_context(open(draft, "wb", opener=paths.opener))  # noqa: SIM115
    drafts.callback(draft.unlink, missing_ok=True)
    return writing.enter_context(parquet.ParquetWriter(file, _SCHEMA, compression="zstd"))
