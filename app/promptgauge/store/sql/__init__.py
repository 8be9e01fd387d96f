"""SQL that a user types: one SELECT, in a process that can be ended or under an account that can only read."""

import json
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.core.text import well_formed
from promptgauge.store import opening as store
from promptgauge.store.sql import on_clickhouse

MAX_ROWS = 10_000
SECONDS = 30
CUT_SHORT = f"Only the first {MAX_ROWS:,} rows are given. Group or filter them, or use `promptgauge usage export`."
_LONGEST_QUERY = 100_000
_WORKER = Path(__file__).with_name("worker.py")


class Answer(NamedTuple):
    table: pa.Table
    cut_short: bool

    def with_lists_as_json(self) -> pa.Table:
        """Give the table with each list, struct and map as text, which a grid or a CSV would otherwise shorten."""
        columns = [_as_json(column) if pa.types.is_nested(column.type) else column for column in self.table.columns]
        return pa.table(columns, self.table.column_names)


def run_query(home: Path, query: str, *, seconds: float = SECONDS) -> Answer:
    if len(query) > _LONGEST_QUERY:
        raise InputError(f"The query is longer than {_LONGEST_QUERY:,} characters. Shorten it.")
    where = store.address(home)
    if where is None:
        table = _ask_file(home, query, seconds)
    else:
        reader = on_clickhouse.reader_of(where)
        with store.open_store(home):  # which takes the inbox in
            pass
        table = on_clickhouse.answer(reader, well_formed(query), MAX_ROWS + 1, seconds)
    return Answer(table.slice(0, MAX_ROWS), table.num_rows > MAX_ROWS)


def why_off(home: Path) -> str | None:
    """Say why a user's SQL cannot be run on this log, if the settings show that it cannot."""
    where = store.address(home)
    try:
        if where:
            on_clickhouse.reader_of(where)
    except InputError as error:
        return str(error)
    return None


def _ask_file(home: Path, query: str, seconds: float) -> pa.Table:
    with store.locked(home) as database:
        job = {"database": str(database), "query": well_formed(query), "rows": MAX_ROWS + 1, "seconds": seconds}
        try:
            # -P, or the worker's neighbours would shadow the standard library.
            done = subprocess.run(
                [sys.executable, "-P", _WORKER], input=json.dumps(job).encode(), capture_output=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"The query was stopped after {seconds:g} seconds. Make it simpler.") from None
    if done.returncode == 2:
        raise InputError(done.stdout.decode())
    if done.returncode:
        raise InputError("The query ended abruptly, most likely for lack of memory. Make it simpler.")
    return pa.ipc.open_stream(done.stdout).read_all()


def query_rows(home: Path, query: str) -> list[Row]:
    answer = run_query(home, query)
    if answer.cut_short:
        warnings.warn(CUT_SHORT, stacklevel=4)
    rows: list[Row] = answer.table.to_pylist(maps_as_pydicts="strict")
    return rows


def _as_json(column: pa.ChunkedArray) -> pa.Array:
    values = column.to_pylist(maps_as_pydicts="strict")
    texts = [None if value is None else json.dumps(value, ensure_ascii=False, default=str) for value in values]
    return pa.array(texts, pa.string())
