"""The DuckDB file: how one is made or migrated, and how it is kept from harm."""

import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.schema import VERSION
from promptgauge.store.duckdb.store import DuckDB
from promptgauge.store.tables import DUCKDB_SETTINGS, ROWS_AT_ONCE, TABLES, Connection
from promptgauge.store.upgrade import upgrade

_TABLES = f"""
    {"".join(f"CREATE TABLE {name} ({table.definition});" for name, table in TABLES.items())}
    CREATE TABLE about AS SELECT {VERSION} AS version, uuid()::VARCHAR AS revision, '' AS prices, 0 AS last_import
"""
_OLD_TABLES = ("usage", "replaced", "totals_steps")  # which `upgrade` reads
_SPARE_DISK = 16 * 1024 * 1024
# DuckDB has no one kind of exception for a damaged file.
_DAMAGE = re.compile(r"corrupt|checksum|not a valid DuckDB|could not read|serializ|replaying WAL", re.IGNORECASE)
_FAILURES = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)


@contextmanager
def opened(path: Path) -> Iterator[DuckDB]:
    """Open the database, first making or migrating it if need be, with today's prices. The caller holds the lock."""
    with _plain_errors(path), ExitStack() as held:
        if not path.exists():
            _create(path)
        connection = held.enter_context(_connect(path))
        if (version := _version(connection, path)) != VERSION:
            held.close()
            _write_afresh(path.resolve(), version)
            connection = held.enter_context(_connect(path))
        store = DuckDB(connection)
        store.reprice("true", None)
        yield store
        held.close()
        if store.has_erased:  # a deleted row otherwise stays in the file until its place is needed
            _write_afresh(path.resolve(), VERSION)


def readable_rows(path: Path) -> Iterator[pa.Table | range]:
    """Give what can be read of the `usage` of another database, and the range of rows for each stretch that cannot."""
    try:
        with duckdb.connect(path, read_only=True, config={**DUCKDB_SETTINGS}) as connection:
            [(size,)] = connection.execute("SELECT coalesce(max(rowid) + 1, 0) FROM usage").fetchall()
        for start in range(0, size, ROWS_AT_ONCE):
            yield _stretch(path, range(start, min(start + ROWS_AT_ONCE, size)))
    except duckdb.Error as error:
        raise InputError(f"No rows can be read from this database: {_cause(error)}.") from None


def _stretch(path: Path, rows: range) -> pa.Table | range:
    try:  # a connection of its own, since damage can put one out of use
        with duckdb.connect(path, read_only=True, config={**DUCKDB_SETTINGS}) as connection:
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
    with duckdb.connect(path, config={**DUCKDB_SETTINGS}) as connection:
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


def _write_afresh(path: Path, version: int) -> None:
    """Copy every table by its columns' names into a new file, so that those which an old version lacks are NULL."""
    if _journal(path).exists():  # closing would have emptied it, had there been room
        raise _unusable("there is no room to write it afresh")
    with _draft_of(path) as draft:
        quoted = str(path).replace("'", "''")
        draft.execute(f"ATTACH '{quoted}' AS earlier (READ_ONLY); DELETE FROM about")
        in_earlier = "WHERE database_name = 'earlier' AND schema_name = 'main'"
        tables = dict(draft.execute(f"SELECT table_name, sql FROM duckdb_tables {in_earlier}").fetchall())
        for table in tables.keys() - (_OLD_TABLES if version < VERSION else ()):
            if table not in (*TABLES, "about"):  # the user's own
                draft.execute(tables[table])
            name = '"' + table.replace('"', '""') + '"'
            draft.execute(f"INSERT INTO {name} BY NAME FROM earlier.{name}")
        if version < VERSION:
            _upgrade(draft, has_steps="totals_steps" in tables)
        for (view,) in draft.execute(f"SELECT sql FROM duckdb_views {in_earlier} ORDER BY view_oid").fetchall():
            with suppress(duckdb.CatalogException):  # it is of a table that is gone
                draft.execute(view)
        draft.execute(f"UPDATE about SET version = {VERSION}, revision = uuid(); DETACH earlier")


def _upgrade(draft: Connection, *, has_steps: bool) -> None:
    draft.execute(f"""UPDATE about SET prices = '';
        CREATE TEMP VIEW old_usage AS (FROM usage LIMIT 0) UNION ALL BY NAME FROM earlier.usage;
        CREATE TEMP VIEW totals_steps AS {"FROM earlier.totals_steps" if has_steps else "FROM usage LIMIT 0"}""")

    def read(table: str, condition: str) -> Iterator[pa.Table]:
        old = f"earlier.{table.removeprefix('old_')}"
        [(end,)] = draft.execute(f"SELECT coalesce(max(rowid) + 1, 0) FROM {old}").fetchall()
        for start in range(0, end, ROWS_AT_ONCE):
            stretch = f"FROM {old} WHERE rowid >= {start} AND rowid < {start + ROWS_AT_ONCE}"
            rows = draft.sql(f"FROM ((FROM usage LIMIT 0) UNION ALL BY NAME {stretch}) WHERE {condition}")
            if len(found := rows.to_arrow_table()):
                yield found

    upgrade(DuckDB(draft), "old_usage", read)


@contextmanager
def _draft_of(path: Path) -> Iterator[Connection]:
    """An empty database under another name, which takes the place of `path` only once it is whole."""
    draft = path.with_suffix(".draft")
    _remove(draft)
    try:
        with duckdb.connect(draft, config={**DUCKDB_SETTINGS}) as connection:
            paths.restrict(draft)
            connection.execute(f"SET enable_progress_bar = false; {_TABLES}")
            paths.restrict(_journal(draft))
            yield connection
            connection.execute("CHECKPOINT")
        draft.replace(path)
    finally:
        _remove(draft)


def _remove(draft: Path) -> None:
    for file in (draft, _journal(draft)):
        file.unlink(missing_ok=True)


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")
