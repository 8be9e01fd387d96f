"""Past imports, and undoing one."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from promptgauge.errors import InputError
from promptgauge.usage import store
from promptgauge.usage.importers.reading import BadRow
from promptgauge.usage.merging import COMPLETENESS, SAME_REQUEST, merge

_ROWS_AT_ONCE = 100_000


class PastImport(NamedTuple):
    id: int
    time: datetime
    name: str
    added: int
    updated: int
    bad: int
    finished: bool  # if not, importing the same files again adds the rest

    @property
    def title(self) -> str:
        return self.name if self.finished else f"{self.name} (unfinished)"


def past_imports(home: Path) -> list[PastImport]:
    """The newest first."""
    with store.connect(home) as connection:
        return [PastImport(*row) for row in connection.execute("FROM imports ORDER BY id DESC").fetchall()]


def bad_rows(home: Path, import_id: int) -> list[BadRow]:
    with store.connect(home) as connection:
        _require(connection, import_id)
        found = connection.execute(f"SELECT file, line, reason FROM bad_rows WHERE import_id = {import_id:d}")
        return [BadRow(*row) for row in found.fetchall()]


def undo(home: Path, import_id: int) -> int:
    """Remove the rows that an import added, and bring back those that it replaced. Gives how many fewer there are."""
    with store.connect(home) as connection:
        _require(connection, import_id)
        with store.change(connection):
            [(removed,)] = connection.execute(f"DELETE FROM usage WHERE import_id = {import_id:d}").fetchall()
            for table in ("replaced", "bad_rows", "import_tables"):
                connection.execute(f"DELETE FROM {table} WHERE import_id = {import_id:d}")
            connection.execute(f"DELETE FROM imports WHERE id = {import_id:d}")
            return int(removed) - _restore(connection)


def _restore(connection: store.Connection) -> int:
    """The best earlier version of each request that is no longer in `usage`."""
    orphans = f"""
        SELECT rowid AS place, * FROM replaced a WHERE NOT EXISTS (FROM usage b WHERE {SAME_REQUEST})
        QUALIFY row_number() OVER (PARTITION BY id ORDER BY {COMPLETENESS.format("a")} DESC) = 1 LIMIT {_ROWS_AT_ONCE}
    """
    restored = 0
    while connection.execute(f"CREATE OR REPLACE TEMP TABLE orphans AS {orphans}").fetchall()[0][0]:
        connection.execute("DELETE FROM replaced WHERE rowid IN (SELECT place FROM orphans)")
        restored += merge(connection, connection.sql("SELECT * EXCLUDE (place) FROM orphans").to_arrow_table()).new
    return restored


def _require(connection: store.Connection, import_id: int) -> None:
    if (import_id,) not in connection.execute("SELECT id FROM imports").fetchall():
        raise InputError(f"There is no import {import_id}. `promptgauge usage imports` lists them.")
