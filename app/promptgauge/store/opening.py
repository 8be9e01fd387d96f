"""The store of the usage log: a DuckDB file, or the ClickHouse that PROMPTGAUGE_STORE names.

DuckDB lets one process in at a time, so it is only ever opened under a file lock.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
from filelock import FileLock

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.recording import inbox
from promptgauge.store import pricing, protocol
from promptgauge.store.clickhouse import scopes, upkeep
from promptgauge.store.clickhouse.address import STORE, StoreAddress
from promptgauge.store.clickhouse.connection import ClickHouse, connected
from promptgauge.store.clickhouse.excerpts import Scope, excerpt
from promptgauge.store.dialect import DUCKDB, Dialect
from promptgauge.store.duckdb import database
from promptgauge.store.duckdb.matching import Arrival
from promptgauge.store.duckdb.merging import Merged, merge
from promptgauge.store.duckdb.tables import append
from promptgauge.store.duckdb.taking_in import InboxBatch, Progress, take_in

Connection = database.Connection
Store = Connection | ClickHouse
change = database.change

_ROWS_AT_ONCE = 500_000
_APART = "kept-apart"
_MEMORY_BYTES = 96 * 1024 * 1024
_COPIES = 8  # of the arriving rows, that merging may hold at once

Result = TypeVar("Result")


def database_path(home: Path | None = None) -> Path:
    return (home or paths.home()) / "usage.duckdb"


def keep_apart(home: Path) -> None:
    """Make this folder's log stay in its own file, whatever PROMPTGAUGE_STORE says."""
    (home / _APART).touch()


def address(home: Path | None = None) -> StoreAddress | None:
    """Give the ClickHouse that holds the log. None means the file."""
    found = StoreAddress.from_environment(STORE)
    return None if found and database_path(home).with_name(_APART).exists() else found


@contextmanager
def connect(home: Path | None = None) -> Iterator[Store]:
    """Open the store, up to date with the inbox. Others may wait meanwhile, so leave soon, and never nest."""
    where = address(home)
    if where is None:
        with connect_file(home) as connection:
            yield connection
        return
    with connected(where) as clickhouse:
        with _lock(home) as path:
            upkeep.empty_inbox(clickhouse, path.parent)
        upkeep.warn_of_other_prices(clickhouse)
        yield clickhouse


@dataclass(frozen=True)
class _Opened:
    store: Store

    @property
    def dialect(self) -> Dialect:
        return dialect(self.store)

    def revision(self) -> str:
        return revision(self.store)

    def query(self, text: str, parameters: Mapping[str, Any] | None = None) -> list[Row]:
        return query(self.store, text, parameters)


@contextmanager
def open_store(home: Path | None = None) -> Iterator[protocol.Store]:
    """Open the store, up to date with the inbox. Others may wait meanwhile, so leave soon, and never nest."""
    with connect(home) as opened:
        yield _Opened(opened)


def add_rows(home: Path, rows: pa.Table) -> None:
    """Add made-up rows, which need an `id` and any of the other columns. The cost columns are worked out here."""
    with connect(home) as opened:
        insert(opened, rows)


@contextmanager
def connect_file(home: Path | None = None) -> Iterator[Connection]:
    """Open the DuckDB file, up to date with the inbox and the prices."""
    with _lock(home) as path, _open(path) as connection:
        yield connection


def in_little_memory(home: Path, arriving_bytes: int, work: Callable[[Store], Result]) -> Result:
    """Open the store for work that adds rows. Without a limit, DuckDB would keep every stored id that it looks at."""
    if address(home) is None:
        limit = _MEMORY_BYTES + _COPIES * arriving_bytes
        # It runs out when narrow rows complete wide ones, and then the work has not been committed.
        with suppress(duckdb.OutOfMemoryException), _lock(home) as path, _open(path, limit) as connection:
            return work(connection)
    with connect(home) as opened:
        return work(opened)


@contextmanager
def locked(home: Path | None = None) -> Iterator[Path]:
    """The file's path, up to date and closed, for another process to open while this one holds the lock."""
    with _lock(home) as path:
        with _open(path):
            pass
        yield path


@contextmanager
def editing(store: Store, scope: Callable[[], Scope]) -> Iterator[Connection]:
    """Give a DuckDB with at least the rows in scope. What a `change` does to it is done to the store."""
    if isinstance(store, ClickHouse):
        with excerpt(store, scope()) as copy:
            yield copy
    else:
        yield store


def insert(store: Store, rows: pa.Table) -> Merged:
    """Add rows, which need an `id` and any of the other columns. The cost columns are worked out here."""
    with editing(store, lambda: scopes.of_arrival(Arrival(rows))) as connection, change(connection):
        return merge(connection, Arrival(rows))


def dialect(store: Store) -> Dialect:
    """Give the store's way of spelling SQL."""
    return store.dialect if isinstance(store, ClickHouse) else DUCKDB


def query(store: Store, text: str, parameters: Mapping[str, Any] | None = None) -> list[Row]:
    """Run a query in the SQL that `dialect` describes."""
    text, used = dialect(store).spell(text, parameters or {})
    if isinstance(store, ClickHouse):
        return store.rows(text)
    result = store.execute(text, used)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]


def remove(store: Store, table: str, condition: str) -> None:
    """Take the rows that meet a condition out of a table."""
    if isinstance(store, ClickHouse):
        store.remove(table, condition)
    else:
        store.execute(f"DELETE FROM {table} WHERE {condition}")


def revision(store: Store) -> str:
    """Changes whenever the rows do: a key for caching reports."""
    if isinstance(store, ClickHouse):
        return store.about()["revision"]
    return str(store.execute("SELECT revision FROM about").fetchall()[0][0])


@contextmanager
def _lock(home: Path | None) -> Iterator[Path]:
    path = database_path(home)
    lock = FileLock(path.with_suffix(".lock"), poll_interval=0.01)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise InputError(f"{path.parent} cannot hold the usage log: {error.strerror}. Set PROMPTGAUGE_HOME.") from None
    try:
        yield path
    finally:
        lock.release()


@contextmanager
def _open(path: Path, memory_limit: int | None = None) -> Iterator[Connection]:
    with database.opened(path) as connection:
        [(edition,)] = connection.execute("SELECT prices FROM about").fetchall()
        if edition != pricing.edition():
            _reprice(connection)
        if memory_limit:
            connection.execute(f"SET threads = 1; SET memory_limit = '{memory_limit}B'")
        _empty_inbox(connection, inbox.folder(path.parent))
        yield connection


def _reprice(connection: Connection) -> None:
    """It goes in steps that keep memory flat. If stopped, it starts over."""
    [(last,)] = connection.execute("SELECT coalesce(max(rowid), -1) FROM usage").fetchall()
    for start in range(0, last + 1, _ROWS_AT_ONCE):
        with change(connection):
            pricing.reprice(connection, range(start, start + _ROWS_AT_ONCE))
    connection.execute(f"UPDATE about SET prices = '{pricing.edition()}'")


def _empty_inbox(connection: Connection, folder: Path) -> None:
    known = {name: (place, bad) for name, place, bad in connection.execute("FROM inbox_files").fetchall()}
    read = take_in(folder, known, partial(_keep, connection))
    if read != known:
        connection.execute("DELETE FROM inbox_files WHERE NOT list_contains(?::VARCHAR[], name)", [list(read)])


def _keep(connection: Connection, batch: InboxBatch, read: Progress) -> None:
    """Store a batch in one transaction with how far its files were read."""
    with change(connection):
        batch.apply(connection)
        connection.execute("DELETE FROM inbox_files")
        append(connection, "inbox_files", [(name, *progress) for name, progress in read.items()])
