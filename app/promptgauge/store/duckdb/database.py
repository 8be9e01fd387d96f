"""The DuckDB file: its tables, how one is made or migrated, and how it is kept from harm."""

import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from promptgauge.core.errors import InputError
from promptgauge.core.schema import COLUMNS, VERSION

Connection = duckdb.DuckDBPyConnection

_SETTINGS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# `replaced` holds the other versions of stored requests, for undoing. `totals_steps` says which rows came as totals.
_TABLES = f"""
    CREATE TABLE usage ({", ".join(f"{column.name} {column.type}" for column in COLUMNS)});
    CREATE TABLE replaced AS FROM usage;
    CREATE TABLE about AS SELECT {VERSION} AS version, uuid()::VARCHAR AS revision, '' AS prices, 0 AS last_import;
    CREATE TABLE inbox_files (name VARCHAR, position BIGINT, unreadable BIGINT);
    CREATE TABLE imports (
        id INTEGER, time TIMESTAMP, name VARCHAR, added BIGINT, updated BIGINT, bad BIGINT, finished BOOLEAN
    );
    CREATE TABLE import_tables (import_id INTEGER, fingerprint VARCHAR, reading VARCHAR, totals BOOLEAN);
    CREATE TABLE totals_steps (stored_at TIMESTAMP);
    CREATE TABLE bad_rows (import_id INTEGER, file VARCHAR, line BIGINT, reason VARCHAR);
"""
_SPARE_DISK = 16 * 1024 * 1024
_ROW_GROUP = 122_880
# DuckDB has no one kind of exception for a damaged file.
_DAMAGE = re.compile(r"corrupt|checksum|not a valid DuckDB|could not read|serializ|replaying WAL", re.IGNORECASE)
_FAILURES = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)


@contextmanager
def opened(path: Path) -> Iterator[Connection]:
    """Open the database, first making or migrating it if need be. The caller holds the lock."""
    with _plain_errors(path):
        if not path.exists():
            _create(path)
        with _connect(path) as connection:
            version = _version(connection, path)
            if version == VERSION:
                yield connection
                return
        _migrate(path.resolve())
        with _connect(path) as connection:
            yield connection


def rewrite(path: Path) -> None:
    """Write a closed database afresh, since a deleted row otherwise stays in the file until its place is needed."""
    with _plain_errors(path):
        _migrate(path.resolve())


@contextmanager
def in_memory() -> Iterator[Connection]:
    """Make an empty database that has no file."""
    with duckdb.connect(config={**_SETTINGS, "temp_directory": ""}) as connection:
        connection.execute(f"SET enable_progress_bar = false; {_TABLES}")
        yield connection


@contextmanager
def change(connection: Connection) -> Iterator[None]:
    """A transaction that may alter the rows. One that fails is rolled back when the connection closes."""
    connection.begin()
    yield
    connection.execute("UPDATE about SET revision = uuid()")
    connection.commit()


def readable_rows(path: Path) -> Iterator[pa.Table | range]:
    """Give what can be read of the `usage` of another database, and the range of rows for each stretch that cannot."""
    try:
        with duckdb.connect(path, read_only=True, config={**_SETTINGS}) as connection:
            [(size,)] = connection.execute("SELECT coalesce(max(rowid) + 1, 0) FROM usage").fetchall()
        for start in range(0, size, _ROW_GROUP):
            yield _stretch(path, range(start, min(start + _ROW_GROUP, size)))
    except duckdb.Error as error:
        raise InputError(f"No rows can be read from this database: {_cause(error)}.") from None


def _stretch(path: Path, rows: range) -> pa.Table | range:
    try:  # a connection of its own, since damage can put one out of use
        with duckdb.connect(path, read_only=True, config={**_SETTINGS}) as connection:
            return connection.sql(f"FROM usage WHERE rowid >= {rows.start} AND rowid < {rows.stop}").to_arrow_table()
    except duckdb.Error:
        return rows


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if _DAMAGE.search(str(error)):
            raise _damaged(path, _cause(error)) from None
        if isinstance(error, _FAILURES):
            raise _unusable(_cause(error)) from None
        raise


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"The usage database cannot be used, because {path} is damaged ({cause}). It is left as it is. To recover, "
        "restore a backup of it. Or rename it to usage.damaged, which starts a new log, and then run `promptgauge "
        "usage import` on the renamed file, to save what can be read, and on your exports and logs."
    )


def _unusable(cause: object) -> InputError:
    return InputError(
        f"The usage database cannot be used: {cause}. Check that the disk has room, that no limit on the size of files "
        "is set and that no other program has the file open. What was stored before is kept."
    )


def _cause(error: duckdb.Error) -> str:
    return str(error).partition("\n")[0][:300].rstrip(".!")


@contextmanager
def _connect(path: Path) -> Iterator[Connection]:
    """A checkpoint rewrites blocks in place, and one that is cut short ruins the file. So it waits for room."""
    with duckdb.connect(path, config={**_SETTINGS}) as connection:
        connection.execute("SET enable_progress_bar = false")
        if not _can_be_rewritten(path):
            connection.execute("PRAGMA disable_checkpoint_on_shutdown; SET checkpoint_threshold = '1000TB'")
        yield connection


def _can_be_rewritten(path: Path) -> bool:
    if sys.platform != "win32":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
        if limit != resource.RLIM_INFINITY and limit < path.stat().st_size:
            return False
    return shutil.disk_usage(path.parent).free > _SPARE_DISK


def _version(connection: Connection, path: Path) -> int:
    try:
        [(version,)] = connection.execute("SELECT version FROM about").fetchall()
    except (duckdb.CatalogException, duckdb.BinderException, ValueError):
        raise _damaged(path, "it is a database, but no usage log") from None
    if version not in (1, 2, VERSION):
        raise InputError(f"{path} has version {version}, and this promptgauge reads {VERSION}. Upgrade it.")
    return int(version)


def _create(path: Path) -> None:
    if _journal(path).exists():  # of a database that was moved away; it must not be replayed into this one
        _journal(path).rename(path.with_suffix(f".{uuid.uuid4().hex[:8]}.wal"))
    with _draft_of(path):
        pass


def _migrate(path: Path) -> None:
    """Copy every table by its columns' names, so that those which version 1 lacks are NULL."""
    if _journal(path).exists():  # closing would have emptied it, had there been room
        raise _unusable("there is no room to write it afresh")
    with _draft_of(path) as draft:
        own = draft.execute("SELECT table_name FROM duckdb_tables").fetchall()
        quoted = str(path).replace("'", "''")
        draft.execute(f"ATTACH '{quoted}' AS earlier (READ_ONLY); DELETE FROM about")
        in_earlier = "WHERE database_name = 'earlier' AND schema_name = 'main'"
        for table, definition in draft.execute(f"SELECT table_name, sql FROM duckdb_tables {in_earlier}").fetchall():
            if (table,) not in own:  # the user's own
                draft.execute(definition)
            name = '"' + table.replace('"', '""') + '"'
            draft.execute(f"INSERT INTO {name} BY NAME FROM earlier.{name}")
        for (view,) in draft.execute(f"SELECT sql FROM duckdb_views {in_earlier} ORDER BY view_oid").fetchall():
            draft.execute(view)
        draft.execute(f"UPDATE about SET prices = '' WHERE version <> {VERSION}")
        draft.execute(f"UPDATE about SET version = {VERSION}, revision = uuid(); DETACH earlier")


@contextmanager
def _draft_of(path: Path) -> Iterator[Connection]:
    """An empty database under another name, which takes the place of `path` only once it is whole."""
    draft = path.with_suffix(".draft")
    _remove(draft)
    try:
        with duckdb.connect(draft, config={**_SETTINGS}) as connection:
            connection.execute(f"SET enable_progress_bar = false; {_TABLES}")
            yield connection
            connection.execute("CHECKPOINT")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        _remove(draft)


def _remove(draft: Path) -> None:
    for file in (draft, _journal(draft)):
        file.unlink(missing_ok=True)


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")
