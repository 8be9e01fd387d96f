"""The database. DuckDB lets one process in at a time, so it is only ever opened under a file lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
from filelock import FileLock

from promptgauge import paths
from promptgauge.usage.schema import COLUMNS

Connection = duckdb.DuckDBPyConnection
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def database_path(home: Path | None = None) -> Path:
    return (home or paths.home()) / "usage.duckdb"


@contextmanager
def connect(home: Path | None = None) -> Iterator[Connection]:
    """The database, up to date with the inbox. Others wait meanwhile, so leave soon, and never nest."""
    with locked(home) as path, duckdb.connect(path, config=_SETTINGS) as connection:
        yield connection


@contextmanager
def locked(home: Path | None = None) -> Iterator[Path]:
    """The database's path, up to date and closed, for another process to open while this one holds the lock."""
    path = database_path(home)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with duckdb.connect(path, config=_SETTINGS) as connection:
            connection.execute(f"CREATE TABLE IF NOT EXISTS usage ({', '.join(f'{c.name} {c.type}' for c in COLUMNS)})")
        yield path


def insert(connection: Connection, rows: pa.Table) -> None:
    """Add rows, which need an `id` and any of the other columns. The cost columns are worked out here."""
    connection.register("arriving", rows)
    connection.execute("INSERT INTO usage BY NAME SELECT * FROM arriving")


def revision(connection: Connection) -> str:
    """Changes whenever the rows do: a key for caching reports."""
    return str(connection.execute("SELECT count(*) FROM usage").fetchall())
