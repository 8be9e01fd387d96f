"""Opening the usage log's store, a DuckDB file or the ClickHouse that PROMPTGAUGE_STORE names, and deleting from it.

DuckDB lets one process in at a time, so it is only ever opened under a file lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.recording import inbox
from promptgauge.store import merging
from promptgauge.store.clickhouse.address import STORE, StoreAddress
from promptgauge.store.clickhouse.store import connected
from promptgauge.store.duckdb import database
from promptgauge.store.filters import Filters, bounds, names_chosen, where
from promptgauge.store.intake import take_in
from promptgauge.store.protocol import Store

_APART = "kept-apart"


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
def open_store(home: Path | None = None) -> Iterator[Store]:
    """Open the store, up to date with the inbox. Others may wait meanwhile, so leave soon, and never nest."""
    if server := address(home):
        with connected(server) as store:
            if not store.is_read_only:
                with _lock(home) as path:
                    take_in(store, inbox.folder(path.parent))
            yield store
    else:
        with open_file(home) as file:
            yield file


@contextmanager
def open_file(home: Path | None = None) -> Iterator[Store]:
    """Open the DuckDB file, up to date with the inbox, whatever PROMPTGAUGE_STORE says."""
    with _lock(home) as path, database.opened(path) as store:
        take_in(store, inbox.folder(path.parent))
        yield store


@contextmanager
def locked(home: Path | None = None) -> Iterator[Path]:
    """Give the file's path, up to date and closed, for another process to open while this one holds the lock."""
    with _lock(home) as path:
        with database.opened(path) as store:
            take_in(store, inbox.folder(path.parent))
        yield path


def add_rows(home: Path | None, rows: pa.Table) -> None:
    """Add made-up rows, whose ids are their keys. The cost columns are worked out here."""
    with open_store(home) as store:
        store.write(*merging.add(store, rows.append_column("row_key", rows["id"])).changes)


def count_to_delete(home: Path, filters: Filters) -> int:
    """Count the rows that `delete` would remove."""
    condition = _narrowed(filters)
    with open_store(home) as store:
        return _count(store, *condition)


def delete(home: Path, filters: Filters) -> int:
    """Delete a period's or a customer's rows for good, from the store and the inbox. Gives how many."""
    condition = _narrowed(filters)
    with open_store(home) as store:
        count = _count(store, *condition)
        store.erase(*condition)
    with _lock(home):
        inbox.erase(home, lines_to_erase(filters))
    return count


def lines_to_erase(filters: Filters) -> inbox.RowsToErase:
    """Choose the inbox lines of the rows that `delete` removes."""
    return inbox.RowsToErase(*bounds(filters), names_chosen(filters).get("customer", ()))


def reprice(home: Path, filters: Filters) -> None:
    """Price the rows with this machine's prices. The DuckDB file does that whenever it is opened."""
    condition = where(filters)
    with open_store(home) as store:
        store.reprice(*condition)


def _narrowed(filters: Filters) -> tuple[str, Row]:
    if filters.keys() - {"since", "until", "customer"} or where(filters)[0] == "true":
        raise InputError("Say what to delete: a period with --since and --until, a customer with --customer, or both.")
    return where(filters)


def _count(store: Store, condition: str, parameters: Row) -> int:
    return int(store.query(f"SELECT count(*) AS n FROM usage WHERE {condition}", parameters)[0]["n"])


@contextmanager
def _lock(home: Path | None) -> Iterator[Path]:
    path = database_path(home)
    try:
        mode = paths.file_mode(paths.make_home(path.parent))
        lock = FileLock(path.with_suffix(".lock"), poll_interval=0.01, mode=mode)
        lock.acquire()
    except OSError as error:
        raise InputError(f"{path.parent} cannot hold the usage log: {error.strerror}. Set PROMPTGAUGE_HOME.") from None
    try:
        yield path
    finally:
        lock.release()
